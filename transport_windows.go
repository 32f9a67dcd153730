package tend

import "net"

// hungUp leaves it to the write, which fails at once on a pipe that the daemon has closed.
func hungUp(net.Conn) bool { return false }
