package api

// Urgency ranks a status for a reply that has no room for every process. The higher comes first.
func (s ProcessStatus) Urgency() int {
	switch s {
	case StatusNeedsInput, StatusNeedsHiddenInput:
		return 3
	case StatusFailed, StatusLost, StatusRestarting, StatusUnhealthy, StatusPortClosed:
		return 2
	case StatusSucceeded, StatusStopped:
		return 0
	default:
		return 1
	}
}
