package tree

import (
	"net"
	"os"
	"runtime"
	"slices"
	"testing"
)

func TestParseSignal(t *testing.T) {
	for text, want := range map[string]Signal{"TERM": Term, " sigint ": Int, "9": Kill, "0": "", "-1": "", "999": "", "": "", "STOP IT": ""} {
		if got, err := ParseSignal(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func FuzzParseSignal(f *testing.F) {
	f.Add("sigterm")
	f.Add("40")
	f.Fuzz(func(t *testing.T, text string) {
		if sig, err := ParseSignal(text); err == nil {
			if again, _ := ParseSignal(string(sig)); again != sig {
				t.Errorf("%q became %q, and then %q", text, sig, again)
			}
		}
	})
}

func TestSparedNames(t *testing.T) {
	rule := sparing{names: []string{"tmux", "ssh", "GradleDaemon", "a-rather-long-name"}}
	for _, c := range []struct {
		name string
		args []string
		want bool
	}{
		{"tmux: server", []string{"tmux", "new"}, true},
		{"ssh", []string{"ssh: /tmp/master [mux]"}, true},
		{"ssh.exe", nil, true},
		{"a-rather-long-n", []string{"/bin/a-rather-long-name"}, true},
		{"java", []string{"java", "org.gradle.launcher.daemon.bootstrap.GradleDaemon", "8.5"}, true},
		{"sshd", []string{"sshd"}, false},
		{"man", []string{"man", "tmux"}, false},
	} {
		if got := rule.matches(c.name, c.args); got != c.want {
			t.Errorf("%s %q: got %v", c.name, c.args, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	found := Describe([]int{1 << 30, os.Getpid()})
	if len(found) != 1 || found[0].PID != os.Getpid() || found[0].Parent != os.Getppid() || found[0].Name == "" {
		t.Fatalf("got %+v", found)
	}
	if rss := Memory([]int{os.Getpid()}); rss < 1<<20 || rss > 1<<32 {
		t.Errorf("a test takes %d bytes", rss)
	}
}

func TestPortsOfAProcess(t *testing.T) {
	if runtime.GOOS == "windows" && os.Getenv("WINEPREFIX") != "" {
		t.Skip("Wine doesn't say whose a port is")
	}
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				t.Skip(err)
			}
			port := listener.Addr().(*net.TCPAddr).Port
			all, err := Listeners()
			if err != nil {
				t.Fatal(err)
			}
			if ours, parents := Ports(all, []int{os.Getpid()}), Ports(all, []int{os.Getppid()}); !slices.Equal(ours, []int{port}) || slices.Contains(parents, port) {
				t.Errorf("we listen on %d; got %v, and %v for our parent", port, ours, parents)
			}
			if holder, listening := Holder(port); !listening || holder.PID != os.Getpid() {
				t.Errorf("the holder is %+v", holder)
			}
			_ = listener.Close()
			if holder, _ := Holder(port); holder.PID == os.Getpid() {
				t.Error("a closed port is still ours")
			}
		})
	}
}
