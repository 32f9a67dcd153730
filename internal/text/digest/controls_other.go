//go:build !amd64

package digest

func nextControls(b []byte) (at int, found uint64) { return nextControlsPortable(b) }
