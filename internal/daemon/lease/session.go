package lease

import (
	"fmt"
	"hash/crc32"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/registry"
)

// describeSession tells apart the agents that go by one name. It gives a digest
// of the lease's id, since whoever has the id can act as the lease.
func (t *Table) describeSession(v *registry.View, p *registry.Process, _ string, out *api.Process) {
	for id, reader := range p.Readers {
		if reader.Started && t.IsAgent(v, id) {
			out.Session = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(id)))
		}
	}
}
