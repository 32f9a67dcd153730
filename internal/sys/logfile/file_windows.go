package logfile

import (
	"os"

	"golang.org/x/sys/windows"
)

// openFile lets the file be renamed and deleted while it is open, which os.OpenFile doesn't.
func openFile(path string, flag int) (*os.File, error) {
	access, disposition := uint32(windows.GENERIC_READ), uint32(windows.OPEN_EXISTING)
	if flag&os.O_WRONLY != 0 {
		access |= windows.GENERIC_WRITE
	}
	switch {
	case flag&os.O_TRUNC != 0:
		disposition = windows.CREATE_ALWAYS
	case flag&os.O_CREATE != 0:
		disposition = windows.OPEN_ALWAYS
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// deleted reports whether an open file has lost its name.
func deleted(file *os.File) bool {
	var info windows.ByHandleFileInformation
	return windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) == nil && info.NumberOfLinks == 0
}

// openReplaceable opens a file for reading, and holds off replace until it is closed.
func openReplaceable(path string) (*os.File, error) {
	file, err := openFile(path, os.O_RDONLY)
	if err == nil {
		lock(file, 0)
	}
	return file, err
}

// replace overwrites under a lock if it must: Windows renames nothing over a file that is open.
func replace(draft, path string) error {
	if os.Rename(draft, path) == nil {
		return nil
	}
	data, err := os.ReadFile(draft)
	if err != nil {
		return err
	}
	file, err := openFile(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	lock(file, windows.LOCKFILE_EXCLUSIVE_LOCK)
	if _, err := file.Write(data); err != nil {
		return err
	}
	_ = os.Remove(draft)
	return file.Truncate(int64(len(data)))
}

// lock takes a byte far past the end, so that it stops only those who ask.
func lock(file *os.File, flags uint32) {
	_ = windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
}

// emptyIfDiskIsFull does nothing here: the room comes when a file's readers have gone.
func emptyIfDiskIsFull(string) {}
