package api

import (
	"net/url"
	"testing"
	"time"
)

func FuzzCaller(f *testing.F) {
	f.Add("/home/a b&c=d", "codex;#%", uint32(1500), "elapsed_ms=99999999999999999999&owner=%zz")
	f.Fuzz(func(t *testing.T, workspace, owner string, ms uint32, anything string) {
		sent := Caller{Workspace: workspace, Owner: owner, Lease: anything, Request: anything, Elapsed: time.Duration(ms) * time.Millisecond}
		query, err := url.ParseQuery(sent.Query())
		if got := CallerOf(query); err != nil || got != sent {
			t.Errorf("%+v came back as %+v, %v", sent, got, err)
		}
		query, _ = url.ParseQuery(anything) // what can be read of it still reaches CallerOf
		if got := CallerOf(query); got.Elapsed < 0 {
			t.Errorf("%q gave %v", anything, got.Elapsed)
		}
	})
}
