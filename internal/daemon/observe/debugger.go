package observe

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tend/tend/internal/daemon/backend"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// nodeInspectorPort is where Node and Deno listen for a debugger, unless told otherwise.
const nodeInspectorPort = 9229

// announcementBytes is how much of the end of a run's output is searched for a debugger's address.
const announcementBytes = 64 << 10

// debuggerAddress finds the port in the options that start a debugger, and in the lines with which one announces itself.
var debuggerAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:` + strings.Join([]string{
		`--inspect(?:-brk|-wait|-port)?=`, `(?:Debugger|DevTools) listening on ws://`, `debug\.bun\.sh/#`, `--remote-debugging-port=`,
		`jdwp[=:]\S*address=`, `transport dt_socket at address: `,
		`debugpy\b.* --listen[ =]`, `debugpy\b.*adapter.* --port `,
		`\bdlv\b.* (?:--listen[ =]|-l )`, `API server listening at: `,
		`Debugger can attach via TCP/IP \(`,
	}, "|") + `)(?:[^\s/,]*:)?(\d{1,5})(?:[^.\d]|$)`)
})

// debuggerPorts returns the ports that the texts give to debuggers. 0 stands for one that the system picks.
func debuggerPorts(texts ...string) (ports []int) {
	for _, text := range texts {
		for _, found := range debuggerAddress().FindAllStringSubmatch(text, -1) {
			port, _ := strconv.Atoi(found[1])
			ports = append(ports, port)
		}
	}
	return ports
}

// serverPorts returns the ports that a run listens on now, with those of debuggers apart.
func (o *Readiness) serverPorts(run *registry.Run) (served, debugged []int) {
	p := run.Process
	all := o.ports.Of(p)
	if len(all) == 0 {
		return nil, nil
	}
	environ := p.Environ.Map()
	texts := []string{p.Text(), environ["NODE_OPTIONS"], environ["JAVA_TOOL_OPTIONS"]}
	for _, member := range o.r.Inspect(backend.WantMembers, p)[p].Members {
		texts = append(texts, member.Command)
	}
	asked, announced := debuggerPorts(texts...), announcedPorts(o.r, p)
	for _, port := range all {
		named := p.Ready.Port != nil && *p.Ready.Port == port
		if !named && (port == nodeInspectorPort || slices.Contains(asked, port) || slices.Contains(announced, port)) {
			debugged = append(debugged, port)
		} else {
			served = append(served, port)
		}
	}
	// A debugger listens before the program starts, and says where a moment later.
	if slices.Contains(asked, 0) && len(debugged) == 0 && len(served) == 1 {
		return nil, served
	}
	return served, debugged
}

func announcedPorts(r *registry.Registry, p *registry.Process) (ports []int) {
	s := output.Open(r, p, "")
	defer s.Close()
	_, _, _ = s.Log.Scan(max(s.RunStart, s.Log.End-announcementBytes), digest.Query{}, func(line digest.Line) bool { // an unreadable log announces none
		ports = append(ports, debuggerPorts(line.Text)...)
		return true
	})
	return ports
}
