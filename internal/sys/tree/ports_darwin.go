package tree

import (
	"encoding/binary"
	"slices"
)

// From sys/proc_info.h.
const (
	fdInfoSize = 8 // struct proc_fdinfo: a descriptor and its type
	typeSocket = 2

	socketInfoSize   = 792 // struct socket_fdinfo, and offsets within it
	kindOffset       = 256
	localPortOffset  = 268
	generationOffset = 272
	stateOffset      = 344
	kindTCP          = 2
	stateListen      = 1
)

// listeners finds this user's only: the system shows no other's descriptors.
func listeners() ([]Listener, error) {
	var all []Listener
	for _, pid := range allPIDs() {
		for _, l := range listenersOf(pid) {
			if !slices.Contains(all, l) {
				all = append(all, l)
			}
		}
	}
	return all, nil
}

func sockets(pid int) []uint64 {
	var ids []uint64
	for _, l := range listenersOf(pid) {
		ids = append(ids, l.ID)
	}
	return ids
}

func listenersOf(pid int) []Listener {
	var fds []byte
	for size := 256 * fdInfoSize; ; size *= 4 {
		if fds = procInfo(callPIDInfo, pid, flavorListFDs, 0, make([]byte, size)); len(fds) < size {
			break
		}
	}
	var found []Listener
	number, buf := binary.NativeEndian, make([]byte, socketInfoSize)
	for ; len(fds) >= fdInfoSize; fds = fds[fdInfoSize:] {
		if number.Uint32(fds[4:]) != typeSocket {
			continue
		}
		info := procInfo(callPIDFDInfo, pid, flavorSocketInfo, int(number.Uint32(fds)), buf)
		if len(info) == socketInfoSize && number.Uint32(info[kindOffset:]) == kindTCP && number.Uint32(info[stateOffset:]) == stateListen {
			port := binary.BigEndian.Uint16(info[localPortOffset:])
			found = append(found, Listener{Port: int(port), ID: number.Uint64(info[generationOffset:])<<16 | uint64(port)})
		}
	}
	return found
}
