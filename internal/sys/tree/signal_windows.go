package tree

// lookupSignal knows the signals that Windows can imitate: KILL ends the job,
// and the others ask it to stop.
func lookupSignal(name string) (Signal, bool) {
	switch Signal(name) {
	case Int, "2":
		return Int, true
	case Kill, "9":
		return Kill, true
	case Term, "15":
		return Term, true
	}
	return "", false
}
