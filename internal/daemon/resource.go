package daemon

func mountResources(*Server) error { return nil }
