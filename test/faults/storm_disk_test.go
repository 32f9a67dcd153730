//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/tend/tend/api"
)

// stormDisk is the size of the storm's state folder, where it can have a file system of its own.
const stormDisk = 128 << 20

// fillDisk lets the clients finish their jobs, and then kills daemons on a full disk. Clean-up may
// make room at any moment, so it checks only what must hold whether or not a write is refused.
func (s *storm) fillDisk(random *rand.Rand) (kills int) {
	s.roomy.Lock()
	defer s.roomy.Unlock()
	mayKill := func() {
		if random.IntN(2) == 0 {
			kills++
			s.killDaemon()
		}
	}
	flood, code, sleepers := 1+random.Int64N(1<<20), random.IntN(126), newTag()
	job := s.start("flood", fmt.Sprintf("read -r go; head -c %d /dev/zero; exit %d", flood, code))
	s.startSpec(api.Spec{Name: "hog", Command: sleepers.tree(), StopGrace: new(api.Duration)})
	sleepers.await(s.t, treeSize)
	s.fill(stormDisk)

	mayKill()
	s.send("flood", "go")
	mayKill()
	text, job := s.follow(job.ID)
	mayKill()
	job = s.show(job.ID)
	s.exitedWith(job, code)
	if dropped := job.DroppedOutput; int64(len(text)) != flood && (dropped == nil || int64(len(text))+dropped.Bytes != flood) {
		s.t.Errorf("of %d bytes, %d were kept, and %v", flood, len(text), dropped)
	}
	s.ledger.expect(job, 0, api.EventStarted, api.EventExited)

	mark := filepath.Join(s.work, "tried")
	_ = os.Remove(mark) // of an earlier filling
	_, refusal := s.Exec(s.ctx(), api.ExecRequest{Command: "echo >>tried", Wait: patience})
	s.stop("hog")
	sleepers.gone(s.t)
	s.free()
	s.works()
	if runs := max(size(mark), 0); runs > 1 || (runs == 0) != (refusal != nil) {
		s.t.Errorf("a start on a full disk ran %d times, and its error was %v", runs, refusal)
	}
	return kills
}
