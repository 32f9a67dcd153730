//go:build unix

package keeper

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tend/tend/internal/keeper/proto"
	"github.com/tend/tend/internal/sys/logfile"
	"github.com/tend/tend/internal/testenv"
)

const heldSize = 20 << 20

// startHeld starts a flood into a tiny log whose reader has read nothing, and returns once the flood waits.
func startHeld(r *rig, options ...func(*proto.Spec)) (*job, *logfile.Reader) {
	spec := r.spec(fmt.Sprintf("exec head -c %d /dev/zero", heldSize), options...)
	spec.LogLimit = 16 << 10
	must(r.t, r.Hold(spec.Log, 0))
	j, reader := r.start(spec.Command, func(s *proto.Spec) { *s = spec }), logfile.Open(spec.Log)
	r.t.Cleanup(func() { _ = reader.Close() })
	j.awaitProbe("waits for its reader", func(p proto.Probe) bool { return reader.End() > minLead && !p.Busy && len(p.Members) == 1 })
	return j, reader
}

func TestAReaderHoldsItsRunBackAndMissesNothing(t *testing.T) {
	r := startRig(t)
	for _, kind := range []func(*proto.Spec){openStdin, onTerminal} {
		j, reader := startHeld(r, kind)
		equal(t, "another run, meanwhile", ending(r.start("echo; exit 3").exit().Exit), "3")
		for range 100 {
			j.send("") // input drains the pipe, and must respect the hold too
		}
		buf := make([]byte, 1<<20)
		for off := int64(0); off < heldSize; {
			testenv.Eventually(t, "there is more to read", func() bool { return reader.End() > off })
			n, at, err := reader.Read(buf, off)
			if ahead := reader.End() - off; err != nil || at != off || ahead > minLead+2*widePipe {
				t.Fatalf("a read at %d began at %d, with the run %d ahead: %v", off, at, ahead, err)
			}
			off += int64(n)
			must(t, r.Hold(j.Log, off))
		}
		equal(t, "exit", ending(j.exit().Exit), "0")
	}
}

func TestAHeldRunCanBeStoppedOrLetGo(t *testing.T) {
	r := startRig(t)
	j, reader := startHeld(r)
	waitingAt := reader.End()
	if exit := j.stop(forever).Exit; exit.LogEnd <= waitingAt || len(j.output()) != int(exit.LogEnd) {
		t.Errorf("what was in its pipe at %d is not in the log, which ends at %d", waitingAt, exit.LogEnd)
	}

	j, _ = startHeld(r)
	must(t, r.Unhold(j.Log))
	equal(t, "end", j.exit().Exit.LogEnd, heldSize)
	if size := logfile.Size(j.Log); size > 2*j.LogLimit {
		t.Errorf("the log still takes %d bytes", size)
	}
}

func TestAHoldLapsesOnlyWhileARunWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all holds
		all.set("log", 0)
		time.Sleep(time.Hour)
		for range 3 {
			equal(t, "held", all.wait("log", 1) != nil, true)
			time.Sleep(proto.HoldPatience - time.Second)
			all.set("log", 0)
		}
		began := time.Now()
		<-all.wait("log", 1)
		equal(t, "lapsed after", time.Since(began), proto.HoldPatience)
		equal(t, "still held", all.wait("log", 1) != nil, false)

		all.set("closed", 0)
		all.expire("closed")
		time.Sleep(proto.HoldPatience + time.Second)
		equal(t, "unread in a closed log", all.unread("closed"), logfile.NothingUnread)
	})
}

func TestALogIsShrunkLiveOrEnded(t *testing.T) {
	r := startRig(t)
	j := r.start("echo first; seq 300000; echo half; read x; seq 300000; echo last", openStdin)
	shrinks := func(newest string) {
		must(t, r.Shrink(j.Log, 200_000))
		text, err := os.ReadFile(j.Log)
		must(t, err)
		if size := logfile.Size(j.Log); size > 210_000 || !strings.HasSuffix(string(text), "300000\n"+newest) {
			t.Errorf("the log takes %d bytes, and ends with %q", size, text[max(0, len(text)-20):])
		}
	}
	j.awaitOutput("half")
	shrinks("half\n")
	j.send("\n")
	j.exit()
	shrinks("last\n")
}
