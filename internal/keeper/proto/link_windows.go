package proto

import (
	"errors"
	"io"
	"os"
	"os/signal"

	"golang.org/x/sys/windows"
)

// Duplex is a link made of two pipes.
type Duplex struct{ In, Out *os.File }

func (d Duplex) Read(p []byte) (int, error)  { return d.In.Read(p) }
func (d Duplex) Write(p []byte) (int, error) { return d.Out.Write(p) }
func (d Duplex) Close() error                { return errors.Join(d.Out.Close(), d.In.Close()) }

// InheritedLink takes over stdin and stdout, which are the daemon's link here.
func InheritedLink() (io.ReadWriteCloser, error) {
	if kind, _ := windows.GetFileType(windows.Handle(os.Stdin.Fd())); kind != windows.FILE_TYPE_PIPE || os.Getenv(LinkVariable) == "" {
		return nil, errors.New("no link was inherited")
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the keeper's to act on
	link := Duplex{os.Stdin, os.Stdout}
	os.Stdout = os.Stderr
	return link, nil
}

// LinkVariable tells a daemon that its stdin is the keeper's link, and not just any pipe.
const LinkVariable = "TEND_LINKED"
