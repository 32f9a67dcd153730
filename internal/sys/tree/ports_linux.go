package tree

import (
	"encoding/binary"
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const tcpListen = 10 // the kernel's TCP_LISTEN state

// listeners prefers sock_diag, which visits the listening sockets alone.
// Reading /proc/net/tcp walks the table of all connections, and takes milliseconds.
func listeners() ([]Listener, error) {
	if all, err := diagListeners(); err == nil {
		return all, nil
	}
	return procListeners()
}

func diagListeners() ([]Listener, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	var all []Listener
	buf := make([]byte, 8<<10)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		// A netlink header, then struct inet_diag_req_v2.
		var query [unix.NLMSG_HDRLEN + 56]byte
		binary.NativeEndian.PutUint32(query[0:], uint32(len(query)))
		binary.NativeEndian.PutUint16(query[4:], unix.SOCK_DIAG_BY_FAMILY)
		binary.NativeEndian.PutUint16(query[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
		query[16], query[17] = family, unix.IPPROTO_TCP
		binary.NativeEndian.PutUint32(query[20:], 1<<tcpListen)
		if _, err := unix.Write(fd, query[:]); err != nil {
			return nil, err
		}
		if all, err = readDiag(fd, buf, all); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func readDiag(fd int, buf []byte, all []Listener) ([]Listener, error) {
	for {
		n, err := unix.Read(fd, buf)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buf[:n])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			switch {
			case m.Header.Type == unix.SOCK_DIAG_BY_FAMILY && len(m.Data) >= 72: // struct inet_diag_msg
				all = append(all, Listener{
					Port: int(binary.BigEndian.Uint16(m.Data[4:])),
					ID:   uint64(binary.NativeEndian.Uint32(m.Data[68:])),
				})
			case m.Header.Type == unix.NLMSG_DONE && len(m.Data) >= 4 && binary.NativeEndian.Uint32(m.Data) == 0:
				return all, nil
			default:
				return nil, errors.New("this kernel has no sock_diag for TCP")
			}
		}
	}
}

func procListeners() ([]Listener, error) {
	v4, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, err
	}
	v6, _ := os.ReadFile("/proc/net/tcp6") // missing where IPv6 is off
	return parseTCPTable(string(v4) + string(v6)), nil
}

func parseTCPTable(table string) []Listener {
	var all []Listener
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[3] != "0A" {
			continue
		}
		_, hexPort, _ := strings.Cut(fields[1], ":")
		port, badPort := strconv.ParseUint(hexPort, 16, 16)
		inode, badInode := strconv.ParseUint(fields[9], 10, 64)
		if badPort == nil && badInode == nil {
			all = append(all, Listener{Port: int(port), ID: inode})
		}
	}
	return all
}

func sockets(pid int) []uint64 {
	var inodes []uint64
	var target [64]byte
	dir := procPath(pid, "fd/")
	for _, fd := range numberedEntries(dir) {
		n, err := unix.Readlink(dir+strconv.Itoa(fd), target[:])
		if err != nil {
			continue
		}
		if number, ok := strings.CutPrefix(string(target[:n]), "socket:["); ok {
			if inode, err := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64); err == nil {
				inodes = append(inodes, inode)
			}
		}
	}
	return inodes
}
