package caller

func umask() int { return 0 }

func limits() map[string]uint64 { return nil }

func sandbox() string { return "" }

func nice() int { return 0 }
