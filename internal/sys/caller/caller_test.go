//go:build unix

package caller

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "report") {
		fmt.Printf("%03o %d %d", Umask(), Limits()["nofile"], Limits()["cpu"])
		// Asking must not change what the program's own children get.
		child, _ := exec.Command("sh", "-c", "ulimit -Sn").Output()
		fmt.Printf(", then %s", child)
		return
	}
	os.Exit(m.Run())
}

func TestSurroundingsAreTheShells(t *testing.T) {
	said, err := exec.Command("sh", "-c", `umask 027; ulimit -Sn 123; ulimit -St 456; exec "$0" report`, os.Args[0]).Output()
	if err != nil || string(said) != "027 123 456, then 123\n" {
		t.Errorf("got %q, %v", said, err)
	}
}

func TestSandboxDifferences(t *testing.T) {
	got := SandboxDifferences("mnt:[1] net:[2] pid:[3] no_new_privs:0", "mnt:[1] net:[9] no_new_privs:1")
	if !slices.Equal(got, []string{"net", "no_new_privs"}) {
		t.Errorf("got %q", got)
	}
}
