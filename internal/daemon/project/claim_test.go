package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tend/tend/internal/daemon/project"
)

// ledger keeps claims as the daemon does, for workspaces that share one file.
type ledger struct {
	file      string
	now       time.Time
	claims    map[string]project.Claim
	listening []int
}

func newLedger(dir string) *ledger {
	return &ledger{file: filepath.Join(dir, "Procfile"), claims: map[string]project.Claim{}}
}

func (l *ledger) up(workspace string, asked, count, forced int) (project.Grant, error) {
	want := project.Claim{Workspace: workspace, File: l.file, Range: project.Range{Count: count}, Asked: asked, Used: l.now}
	grant, err := project.Settle(want, forced, slices.Collect(maps.Values(l.claims)), l.listening)
	if err == nil {
		for _, ended := range grant.Ended {
			delete(l.claims, ended.Workspace)
		}
		l.claims[workspace] = grant.Claim
	}
	return grant, err
}

func (l *ledger) setLive(workspace string, live bool) {
	claim := l.claims[workspace]
	claim.Live = live
	l.claims[workspace] = claim
}

func TestRanges(t *testing.T) {
	l := newLedger(folder(t, files{"Procfile": ""}))
	step := func(workspace string, asked, forced, base int, says string) {
		t.Helper()
		grant, err := l.up(workspace, asked, 2, forced)
		said := strings.Join(grant.Notes, "\n")
		if err != nil {
			said, grant.Claim.Base = err.Error(), 0
		}
		if grant.Claim.Base != base || !strings.Contains(said, says) || says == "" && said != "" {
			t.Fatalf("got %d and %q, want %d and %q", grant.Claim.Base, said, base, says)
		}
	}
	step("a", 5000, 0, 5000, "")
	step("b", 5000, 0, 7000, "has the ports from 5000") // browsers refuse 6000
	step("b", 5000, 0, 7000, "")

	l.listening = []int{3100, 7000}
	step("c", 3000, 0, 4000, "another program listens on 3100")
	step("b", 5000, 0, 7000, "another program listens on port 7000")
	l.listening = nil

	l.setLive("a", true)
	step("b", 5000, 5000, 0, "is running on the ports from 5000")
	step("a", 9000, 0, 5000, "")
	step("b", 5000, 5000, 5000, "")
	step("b", 5000, 0, 5000, "")
	step("a", 5000, 0, 7000, "tend up --port 5000 moves it back")
	step("a", 9000, 0, 9000, "")
	step("d", 65500, 0, 0, "leaves no room")

	l.now = l.now.AddDate(0, 2, 0)
	step("e", 5000, 0, 5000, "")
	if err := os.Remove(l.file); err != nil {
		t.Fatal(err)
	}
	step("f", 5000, 0, 5000, "")
}

func TestNoPortHasTwoOwners(t *testing.T) {
	dir := folder(t, files{"Procfile": ""})
	rapid.Check(t, func(t *rapid.T) {
		l := newLedger(dir)
		for range 30 {
			workspace := strconv.Itoa(rapid.IntRange(0, 20).Draw(t, "workspace"))
			asked := rapid.SampledFrom([]int{3000, 5000, 5100, 8080}).Draw(t, "asked")
			count := rapid.IntRange(1, 14).Draw(t, "count")
			first, err := l.up(workspace, asked, count, 0)
			again, _ := l.up(workspace, asked, count, 0)
			if err != nil || again.Claim.Range != first.Claim.Range {
				t.Fatalf("got %v, %v, then %v", first.Claim.Range, err, again.Claim.Range)
			}
			owners := map[int]string{}
			for name, claim := range l.claims {
				for _, port := range claim.Ports() {
					if owners[port] != "" {
						t.Fatalf("%s and %s both have %d", owners[port], name, port)
					}
					owners[port] = name
				}
			}
		}
	})
}
