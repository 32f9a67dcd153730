package digest

// nextControls is nextControlsPortable in SSE2, which every amd64 processor has.
//
//go:noescape
func nextControls(b []byte) (at int, found uint64)
