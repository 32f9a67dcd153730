package tree

import (
	"encoding/binary"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

const tableOwnerPIDListener = 3

var getExtendedTCPTable = sync.OnceValue(func() *windows.LazyProc {
	return windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")
})

// listeners gives each socket the ID pid<<16 | port.
func listeners() ([]Listener, error) {
	var all []Listener
	// The layouts are MIB_TCPROW_OWNER_PID and MIB_TCP6ROW_OWNER_PID.
	for _, row := range []struct{ family, size, port, pid int }{{windows.AF_INET, 24, 8, 20}, {windows.AF_INET6, 56, 20, 52}} {
		table, err := tcpTable(row.family)
		if err != nil && row.family == windows.AF_INET {
			return nil, err
		} else if err != nil {
			break // IPv6 is off
		}
		rows := table[4:]
		for count := binary.LittleEndian.Uint32(table); count > 0 && len(rows) >= row.size; count, rows = count-1, rows[row.size:] {
			port, pid := binary.BigEndian.Uint16(rows[row.port:]), binary.LittleEndian.Uint32(rows[row.pid:])
			all = append(all, Listener{Port: int(port), ID: uint64(pid)<<16 | uint64(port)})
		}
	}
	return all, nil
}

func tcpTable(family int) ([]byte, error) {
	for size := uint32(4 << 10); ; {
		table := make([]byte, size)
		status, _, _ := getExtendedTCPTable().Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, uintptr(family), tableOwnerPIDListener, 0)
		switch err := windows.Errno(status); err {
		case 0:
			return table, nil
		case windows.ERROR_INSUFFICIENT_BUFFER:
		default:
			return nil, fmt.Errorf("cannot list the listening ports: %w", err)
		}
	}
}

func sockets(pid int) []uint64 {
	all, _ := listeners()
	var ids []uint64
	for _, l := range all {
		if l.ID>>16 == uint64(pid) {
			ids = append(ids, l.ID)
		}
	}
	return ids
}
