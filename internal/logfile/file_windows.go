package logfile

import (
	"os"
	"time"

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

// replace waits out a reader: Windows renames nothing over a file that is open.
func replace(draft, path string) error {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		if err := os.Rename(draft, path); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
