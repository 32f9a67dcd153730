package match

import "golang.org/x/sys/cpu"

func hasVectors() bool { return cpu.X86.HasAVX2 }

// skipVectors returns the first position that passes the filter, or the first
// from which fewer than vectorReach bytes are left.
//
//go:noescape
func skipVectors(filter *nibbles, b []byte) int
