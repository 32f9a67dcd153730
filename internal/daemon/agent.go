package daemon

func mountAgents(*Server) error { return nil }
