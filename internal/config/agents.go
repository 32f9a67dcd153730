package config

// Agents holds the times and counts of supervised agents.
type Agents struct{}

func defaultAgents() Agents { return Agents{} }
