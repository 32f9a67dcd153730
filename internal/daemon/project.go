package daemon

func mountProjects(*Server) error { return nil }
