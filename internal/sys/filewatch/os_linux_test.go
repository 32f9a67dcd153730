package filewatch

import (
	"syscall"
	"testing"
	"testing/fstest"
	"time"
)

func TestAChangeDatedInWholeSecondsMayHaveComeLater(t *testing.T) {
	recorded := time.Now().Add(-time.Hour).Truncate(time.Second)
	record := &syscall.Stat_t{Ctim: syscall.NsecToTimespec(recorded.UnixNano())}
	info, err := fstest.MapFS{"file": {Sys: record}}.Stat("file")
	if err != nil {
		t.Fatal(err)
	}
	if lag := (pathState{info: info}).time().Sub(recorded); lag < 2*time.Second || lag > 3*time.Second {
		t.Errorf("it is taken to have changed %v after its date", lag)
	}
}
