//go:build linux

package faults

import (
	"fmt"
	"os"
	"testing"

	"github.com/tend/tend/api"
)

func TestAStoreTruncatedUnderALiveDaemonIsReplaced(t *testing.T) {
	for _, size := range []int64{0, 5000} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			r := newRig(t)
			live := r.start("live", echoes)
			busy := func() {
				for range 60 {
					_, err := r.Exec(r.ctx(), api.ExecRequest{Command: "true", Wait: api.Seconds(30)})
					r.check(err)
				}
			}
			busy()
			r.killDaemon() // so that it has to read its pages again
			r.works()
			r.check(os.Truncate(r.path("tend.db"), size))
			r.check(os.Truncate(r.path("tend.db-wal"), 0))
			busy()
			r.answers(live, "still")
		})
	}
}
