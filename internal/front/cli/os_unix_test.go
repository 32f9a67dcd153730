//go:build unix

package cli

import (
	"os"
	"testing"

	"github.com/creack/pty"
)

func TestOnlyATerminalHasABackground(t *testing.T) {
	another := func(int) (int, error) { return -1, nil } // macOS answers for a pipe too
	for want, open := range map[bool]func() (*os.File, *os.File, error){false: os.Pipe, true: pty.Open} {
		first, second, err := open()
		if err != nil {
			t.Fatal(err)
		}
		if got := hasOtherForeground(second, another); got != want {
			t.Errorf("%s: got %v", second.Name(), got)
		}
		_, _ = first.Close(), second.Close()
	}
}
