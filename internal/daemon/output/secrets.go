package output

import (
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/text/digest"
)

// maxRemembered bounds what a long-lived process gathers from those that come and go beside it.
const maxRemembered = 1000

// masked holds all that was masked in a process's output when it was last read,
// so that a secret stays masked after the process that had it has ended.
type masked struct{ secrets *digest.Secrets }

const maskedSoFar registry.Slot[masked] = "masked"

// secretsOf returns what to mask in p's output: its own secrets, and those of the
// workspace's live processes. "cat .env" prints a server's key without being given it.
func secretsOf(v *registry.View, p *registry.Process) *digest.Secrets {
	m := maskedSoFar.Of(v, p)
	if m.secrets.Len() > maxRemembered {
		m.secrets = nil
	}
	sets := []*digest.Secrets{m.secrets, p.Secrets}
	for other := range v.Live() {
		if other.Workspace == p.Workspace && other.Secrets != nil {
			sets = append(sets, other.Secrets)
		}
	}
	m.secrets = digest.JoinSecrets(sets...)
	return m.secrets
}
