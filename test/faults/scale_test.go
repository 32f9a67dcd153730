//go:build linux

package faults

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// processorTime is what a process has used. Unlike the time on the wall, a busy machine hardly stretches it.
func processorTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used) // the id that clock_getcpuclockid(3) gives
	return time.Duration(used.Nano())
}

// aftermath is how long after its output a process is looked at for a prompt. That is part of its cost.
const aftermath = 1500 * time.Millisecond

// meter reports what the daemon and keeper together spend on each unit of some work.
type meter struct {
	*rig
	b     *testing.B
	units int
}

func newMeter(b *testing.B, units int) meter {
	b.ReportMetric(0, "ns/op")
	return meter{rigAt(b, testenv.Home(b), testenv.Binary(b)), b, units}
}

func (m meter) measure(unit string, work func()) {
	before := m.status()
	had := map[int]time.Duration{before.DaemonPID: processorTime(before.DaemonPID), before.KeeperPID: processorTime(before.KeeperPID)}
	work()
	after := m.status() // whose daemon may be a new one
	time.Sleep(aftermath)
	spent := processorTime(after.DaemonPID) - had[after.DaemonPID] + processorTime(after.KeeperPID) - had[after.KeeperPID]
	m.b.ReportMetric(float64(spent.Microseconds())/float64(m.units), "µs/"+unit)
}

func (m meter) reportPeak() {
	status := m.status()
	m.b.ReportMetric(float64(memory(status.DaemonPID, "VmHWM")+memory(status.KeeperPID, "VmHWM"))/(1<<20), "peak-MiB")
}

// BenchmarkProcesses gives the cost for each process, which must not grow with their number.
func BenchmarkProcesses(b *testing.B) {
	for _, n := range []int{40, 400, 4000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			m := newMeter(b, n)
			m.configure("limits.ended = 10000\n")
			startAll := func() (ids []string) {
				for i := range n {
					ids = append(ids, m.start("", fmt.Sprint("echo up; read -r line # ", i)).ID)
				}
				return ids
			}
			var ids []string
			m.measure("start", func() { ids = startAll() })
			m.measure("list", func() { m.list() })
			m.measure("recover", m.killDaemon)
			m.measure("wait", func() {
				waited := make(chan error)
				go func() {
					_, err := m.Wait(b.Context(), api.WaitRequest{Names: ids, MinCompleted: n, Wait: api.Forever})
					waited <- err
				}()
				for _, id := range ids {
					m.send(id, "end")
				}
				m.check(<-waited)
			})
			startAll()
			time.Sleep(aftermath)
			m.measure("stop", func() {
				_, err := m.Stop(m.ctx(), api.StopRequest{All: true})
				m.check(err)
			})
			m.units = 2 * n
			m.measure("prune", func() {
				_, err := m.Prune(m.ctx(), api.PruneRequest{})
				m.check(err)
			})
			m.reportPeak()
		})
	}
}

// BenchmarkOutput gives the cost for each MB that a command prints under a monitor, and of one digest of it all.
func BenchmarkOutput(b *testing.B) {
	for _, mb := range []int{6, 60, 600} {
		b.Run(fmt.Sprint(mb, "MB"), func(b *testing.B) {
			m := newMeter(b, mb)
			m.measure("write", func() {
				spec := api.Spec{Name: "job", Command: fmt.Sprintf("seq -f 'compiled module %%.0f' 1e9 | head -c %d000000", mb), LogLimit: 1 << 30}
				_, err := m.Start(m.ctx(), api.StartRequest{Spec: spec, Monitor: &api.MonitorSpec{Filter: "ERROR|panic"}})
				m.check(err)
				m.logs(api.LogsRequest{Name: "job", Follow: true, Grep: "never"})
			})
			m.measure("digest", func() {
				_, err := m.Read(m.ctx(), api.ReadRequest{Name: "job"})
				m.check(err)
			})
			m.reportPeak()
		})
	}
}
