//go:build !amd64

package match

func hasVectors() bool { return false }

func skipVectors(*nibbles, []byte) int { return 0 }
