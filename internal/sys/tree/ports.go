package tree

import "slices"

// Listener is a listening TCP socket.
type Listener struct {
	Port int
	// ID tells this socket from any other, even a later one on the same port.
	// On Linux it is the inode.
	ID uint64
}

// Listeners returns every listening TCP socket, IPv4 and IPv6, that we can see.
func Listeners() ([]Listener, error) { return listeners() }

// Sockets returns IDs among which are those of all the listeners that pid holds.
func Sockets(pid int) []uint64 { return sockets(pid) }

// Ports returns, in order, the ports of those of all that one of pids holds.
func Ports(all []Listener, pids []int) []int {
	if len(all) == 0 {
		return nil
	}
	var ports []int
	for _, pid := range pids {
		held := Sockets(pid)
		for _, l := range all {
			if slices.Contains(held, l.ID) {
				ports = append(ports, l.Port)
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Holder reports whether anything listens on a port, and who. The process is
// zero if the system hides it, as it does another user's.
func Holder(port int) (holder Process, listening bool) {
	all, _ := Listeners()
	all = slices.DeleteFunc(all, func(l Listener) bool { return l.Port != port })
	if len(all) == 0 {
		return Process{}, false
	}
	for _, pid := range allPIDs() {
		if pids := []int{pid}; len(Ports(all, pids)) > 0 {
			if found := Describe(pids); len(found) > 0 {
				return found[0], true
			}
		}
	}
	return Process{}, true
}
