package service

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/shelltext"
)

// statusNotFound is what a shell exits with when it finds no such command.
const statusNotFound = 127

// shIsBash reports whether /bin/sh is bash under another name, as on macOS and Fedora.
var shIsBash = sync.OnceValue(func() bool {
	path, _ := filepath.EvalSymlinks("/bin/sh")
	return runtime.GOOS == "darwin" || filepath.Base(path) == "bash"
})

// noteBashOnly warns of syntax that /bin/sh reads otherwise, often with no error.
func (c *call) noteBashOnly(p *registry.Process) {
	if p.Shell != "" || len(p.Args) > 0 || runtime.GOOS == "windows" || shIsBash() {
		return
	}
	if found := shelltext.BashOnly(p.Command); len(found) > 0 {
		c.note(p, `this ran in /bin/sh, which does not read bash's syntax (%s) as bash does; use bash -c, or set shell = "bash" in %s`,
			strings.Join(found, ", "), c.r.Home.Config())
	}
}

// noteNotFound says why a program that a person's terminal finds may be missing here.
func (c *call) noteNotFound(p *registry.Process) {
	from := c.say("the program that started tend's MCP server", cmp.Or(p.Owner, "its starter")+"'s environment")
	c.note(p, "if a program was not found: PATH came from %s, and no .profile or .bashrc is read; give its full path, set PATH with %s, or run it through bash -lc",
		from, c.say("env", "-e"))
}
