package tree

import (
	"net"
	"os"
	"slices"
	"testing"
)

func TestProcAgreesWithNetlink(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	fromNetlink, err := diagListeners()
	if err != nil {
		t.Skip(err)
	}
	fromProc, err := procListeners()
	i := slices.IndexFunc(fromNetlink, func(l Listener) bool { return l.Port == listener.Addr().(*net.TCPAddr).Port })
	if err != nil || i < 0 || !slices.Contains(fromProc, fromNetlink[i]) {
		t.Errorf("netlink has %v, and /proc %v: %v", fromNetlink, fromProc, err)
	}
}

// A process chooses its own name, and must not be able to pose as another's child or as dead.
func FuzzStatWithAnyName(f *testing.F) {
	f.Add("x) Z 1 1 1 (")
	f.Add("\n")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat([]byte(name))
		s, ok := parseStat([]byte("42 (" + name + ") S 7 8 9 0 -1 0 0 0 0 0 3 4 5 6 20 0 1 0 555 0 66 0 0 0 0 0 0 0 0 6 16384 0\n"))
		want := entry{
			pid: 42, parent: 7, group: 8, session: 9, start: 555, threads: 1, name: name,
			ignored: 6, caught: 16384, cpu: 18 * clockTick, memory: 66 * int64(os.Getpagesize()),
		}
		if !ok || s.entry != want {
			t.Errorf("got %+v", s)
		}
	})
}

func FuzzKernelText(f *testing.F) {
	f.Add("0: 0100007F:1F90 00000000:0000 0A 0:0 0:0 0 0 0 77\n")
	f.Add("tfd: 0 events: 19 data: 0\n")
	f.Add("0 0x0 0x7ffd 0x1")
	f.Fuzz(func(t *testing.T, text string) {
		parseSyscall(text)
		parseProcArgs([]byte(text))
		if len(parseEpoll(text)) > maxPolled {
			t.Error("too many descriptors")
		}
		for _, l := range parseTCPTable(text) {
			if l.Port < 0 || l.Port > 65535 {
				t.Errorf("port %d", l.Port)
			}
		}
	})
}

func BenchmarkListeners(b *testing.B) {
	for b.Loop() {
		_, _ = Listeners()
	}
}
