package quickio

import (
	"bytes"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAFullPipeLosesNothingAndItsModeIsRestored(t *testing.T) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	in, out := os.NewFile(uintptr(ends[0]), "in"), os.NewFile(uintptr(ends[1]), "out")
	defer in.Close()
	reader, restoreIn := Stdio(in)
	writer, restoreOut := Stdio(out)

	sent := bytes.Repeat([]byte("0123456789"), 400_000)
	n := writer.(*Conn).TryWrite(sent)
	if n == 0 || n == len(sent) {
		t.Fatalf("with nobody reading, it wrote %d bytes", n)
	}
	go func() {
		_, _ = writer.Write(sent[n:])
		restoreOut()
		_ = out.Close()
	}()
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, sent) {
		t.Errorf("got %d of %d bytes: %v", len(got), len(sent), err)
	}
	restoreIn()
	if flags, err := unix.FcntlInt(uintptr(ends[0]), unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
		t.Errorf("flags %#x: %v", flags, err)
	}
}

func TestReadCachedIsWholeOrNothing(t *testing.T) {
	file, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, _ = file.WriteString("0123456789")
	p := make([]byte, 4)
	if ReadCached(file, p, 8) {
		t.Error("it read past the end")
	}
	if !ReadCached(file, p, 3) {
		t.Skip("this file system has no reads that never wait")
	} else if string(p) != "3456" {
		t.Errorf("got %q", p)
	}
}
