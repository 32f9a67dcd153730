//go:build unix

package textfile

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters under sudo. Anyone else may be refused, and owns the file anyway.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid))
	}
}
