//go:build linux

package faults

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// size returns -1 for a file that is missing.
func size(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}

// mountDisk returns a folder that is a file system of its own.
func mountDisk(t *testing.T, size int) string {
	folder := t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", size)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(folder, syscall.MNT_DETACH) })
	return folder
}

// fill takes all the room of a state folder that is a disk of that size, and free gives it back.
func (r *rig) fill(size int) {
	if os.WriteFile(r.path("ballast"), make([]byte, size+1), 0o600) == nil {
		r.t.Fatal("the disk did not fill")
	}
}

func (r *rig) free() { r.check(os.Remove(r.path("ballast"))) }

const smallDiskSize = 4 << 20

// smallDisk returns a rig whose state folder is a small file system of its own.
func smallDisk(t *testing.T) *rig {
	needMounts(t)
	t.Parallel()
	return rigAt(t, mountDisk(t, smallDiskSize), testenv.Binary(t))
}

func TestAFullDiskBlocksNoCommandAndNoStop(t *testing.T) {
	const flood = 1_000_000
	r := smallDisk(t)
	agent, lease := r.agent()
	sleepers := newTag()
	agent.start("flood", fmt.Sprintf("echo begun; read -r go; head -c %d /dev/zero; touch flooded; read -r go; echo END; exit 5", flood))
	agent.start("job", "read -r go; exit 6")
	agent.startSpec(api.Spec{Name: "tree", Command: sleepers.tree(), StopGrace: new(api.Duration)})
	r.awaitText("flood", "begun")
	sleepers.await(t, treeSize)
	r.fill(smallDiskSize)

	r.send("flood", "go")
	testenv.Eventually(t, "the command has written all that it had", func() bool { return size(filepath.Join(r.work, "flooded")) == 0 })
	_, err := r.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Command: "touch unrecorded"}})
	r.refused(err, api.Failure, "nothing was started", "disk")
	agent.stop("tree")
	sleepers.gone(t)

	// The exit can't be stored, so the keeper must hold it for the next daemon.
	r.send("job", "go")
	_, job := r.follow("job")
	r.exitedWith(job, 6)
	r.killDaemon()
	r.exitedWith(r.show("job"), 6)
	if events := agent.told(lease); !slices.Contains(events, "job exited") {
		t.Errorf("the agent was told %q", events)
	}

	r.free()
	r.send("flood", "go")
	var kept []byte
	var dropped int64
	for chunk, err := range r.Logs(r.ctx(), api.LogsRequest{Name: "flood", Format: api.LogRaw, Follow: true}) {
		r.check(err)
		kept, dropped = append(kept, chunk.Data...), dropped+chunk.Lost
	}
	if string(bytes.ReplaceAll(kept, []byte{0}, nil)) != "begun\nEND\n" || dropped == 0 || int64(len(kept))+dropped != flood+int64(len("begun\nEND\n")) {
		t.Errorf("%d bytes were kept and %d said to be dropped, of %d between two lines", len(kept), dropped, flood)
	}
	r.exitedWith(r.show("flood"), 5)
	r.works()
	r.killBoth()
	r.exitedWith(r.show("job"), 6)
	if size(filepath.Join(r.work, "unrecorded")) == 0 {
		t.Error("a start that was refused ran after all")
	}
}

func TestPruningFreesAFullDisk(t *testing.T) {
	r := smallDisk(t)
	for _, restarted := range []bool{false, true} {
		r.follow(r.start("hog", "yes line | head -c 8000000").ID)
		if restarted {
			r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{}))
		}
		if out, code := r.cli("prune"); code != 0 {
			t.Fatal(out)
		}
		r.works()
	}
}

func TestAStalledReaderKeepsNoRoomFromAPrune(t *testing.T) {
	r := smallDisk(t)
	r.follow(r.start("hog", "yes line | head -c 8000000").ID)
	kept, read, lost := size(r.show("hog").LogPath), int64(0), int64(0)
	for chunk, err := range r.Logs(r.ctx(), api.LogsRequest{Name: "hog", Format: api.LogRaw}) {
		if r.check(err); read == 0 && len(chunk.Data) > 0 {
			r.succeeds("prune")
			r.works()
		}
		read, lost = read+int64(len(chunk.Data)), lost+chunk.Lost
	}
	if lost == 0 || read+lost < kept {
		t.Errorf("of %d bytes, the reader got %d, and was told that it had lost %d", kept, read, lost)
	}
}

func TestAReplySaysWhatAFullDiskDropped(t *testing.T) {
	const flood, lastLine, secret = "yes line | head -c 8000000; ", "error: last ", "Vt7pQ2xLw9ZkR4"
	r := smallDisk(t)
	res, err := r.Exec(r.ctx(), api.ExecRequest{Command: flood + "echo " + lastLine + "$API_TOKEN; exit 2", Env: map[string]string{"API_TOKEN": secret}, Wait: patience})
	r.check(err)
	r.exitedWith(res.Process, 2)
	dropped := res.Process.DroppedOutput
	if dropped == nil || dropped.Bytes+res.Cursor != 8_000_000+int64(len(lastLine+secret+"\n")) {
		t.Fatalf("%d bytes were kept, and %v", res.Cursor, dropped)
	}
	r.mentions(strings.Join(res.Notes, "\n"), fmt.Sprint(dropped.Bytes, " bytes"), "(no space left on device)", lastLine+"***")

	r.cli("prune")
	r.start("live", flood+"exec cat")
	testenv.Eventually(t, "a read of a live process says so too", func() bool {
		res, err := r.Read(r.ctx(), api.ReadRequest{Name: "live", Tail: 1})
		r.check(err)
		return strings.Contains(strings.Join(res.Notes, "\n"), "no space left on device")
	})
	r.stop("live")

	r.cli("prune")
	out, code := r.cli("run", "--", flood)
	if r.mentions(out[max(0, len(out)-500):], "no space left on device", "incomplete"); code != 1 {
		t.Errorf("tend run exited with %d", code)
	}
}

func TestEventsThatAFullDiskHeldBackReachAStream(t *testing.T) {
	r := smallDisk(t)
	r.start("job", "read -r go; exit 6")
	r.fill(smallDiskSize)
	r.send("job", "go")
	r.follow("job")
	r.free()
	for event, err := range r.Events(r.ctx(), api.EventsRequest{After: new(int64), Follow: true}) {
		if r.check(err); event.Type == api.EventExited {
			return
		}
	}
}

func TestADeletedLogGoesOn(t *testing.T) {
	for name, doomed := range map[string]func(api.Process) string{
		"the file":   func(p api.Process) string { return p.LogPath },
		"the folder": func(p api.Process) string { return filepath.Dir(p.LogPath) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			p := r.start("server", echoes)
			r.awaitText("server", "up\n")
			r.check(os.RemoveAll(doomed(p)))
			r.works()
			r.answers(p, "later")
			if text, _ := os.ReadFile(p.LogPath); string(text) != "got later\n" {
				t.Errorf("the log holds %q", text)
			}
		})
	}
}

func TestARunAfterItsLogWasDeletedIsHeard(t *testing.T) {
	r := newRig(t)
	agent, lease := r.agent()
	command := "if [ -e ran ]; then echo second; else touch ran; seq 100; fi; read -r go"
	_, err := agent.Start(r.ctx(), api.StartRequest{Spec: api.Spec{Name: "job", Command: command}, Monitor: &api.MonitorSpec{Filter: "^(100|second)$"}})
	r.check(err)
	finish := func() api.Result {
		r.send("job", "go")
		r.follow("job")
		res, err := agent.Read(r.ctx(), api.ReadRequest{Name: "job"})
		r.check(err)
		lease.Ack(res.Delivery)
		return res
	}
	r.check(os.Remove(finish().Process.LogPath))
	_, err = agent.Restart(r.ctx(), api.RestartRequest{Name: "job"})
	r.check(err)
	if res := finish(); strings.TrimSpace(res.Output.Text) != "second" || res.Process.Monitors[0].Total != 2 {
		t.Errorf("the agent read %q, and its monitor is %+v", res.Output.Text, res.Process.Monitors[0])
	}
}

func TestADeletedSocketOrFolderIsBackForTheNextCall(t *testing.T) {
	r := newRig(t)
	p := r.start("server", echoes)
	for i, deletion := range []string{`rm api.sock`, `rm knock api.sock`, `rm -rf ./*`, `rm -rf "$TEND_HOME"`} {
		out, _ := r.command("sh", "-c", `(cd "$TEND_HOME" && `+deletion+`); "$0" ps`, r.binary).CombinedOutput()
		r.mentions(string(out), "server")
		r.answers(p, fmt.Sprint("again", i))
	}
}

// removeState is "rm -r", which may have to be repeated while tend writes there.
func (r *rig) removeState() {
	r.t.Helper()
	testenv.Eventually(r.t, "the state folder is deleted", func() bool { return os.RemoveAll(r.home) == nil })
}

func TestCommandsOutliveTheirStateFolder(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"deleted": (*rig).removeState,
		"moved": func(r *rig) {
			r.check(os.Rename(r.home, r.home+".trash"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			sleepers := newTag()
			p := r.start("server", echoes)
			r.startSpec(api.Spec{Name: "tree", Command: sleepers.tree(), StopGrace: new(api.Duration)})
			sleepers.await(t, treeSize)
			r.awaitText("server", "up\n")
			t.Cleanup(func() { kill(append(serving(r.home), sleepers.sleepers()...)...) })

			lose(r)
			testenv.Eventually(t, "tend is back", func() bool { return size(r.path("api.sock")) >= 0 })
			r.answers(p, "again")
			r.stop("tree")
			sleepers.gone(t)
			r.works()
		})
	}
}

func TestAnIdleTendEndsWithItsStateFolder(t *testing.T) {
	r := newRig(t)
	r.works()
	status := r.status()
	r.removeState()
	r.awaitDeath(status.DaemonPID, status.KeeperPID)
	if size(r.home) >= 0 {
		t.Error("the folder was made again")
	}
}

func TestACorruptStoreIsSetAside(t *testing.T) {
	garbage := bytes.Repeat([]byte("garbage "), 512)
	for name, damage := range map[string]func([]byte) []byte{
		"its header": func(db []byte) []byte { return slices.Concat(garbage, db[len(garbage):]) },
		"a table":    func(db []byte) []byte { return slices.Concat(db[:len(garbage)], garbage, db[2*len(garbage):]) },
		"cut short":  func(db []byte) []byte { return db[:len(db)/2] },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			agent, lease := r.agent()
			server, job := agent.start("server", echoes), agent.start("job", "read -r go; exit 3")
			// A new store numbers its events afresh, so the agent is first told of many low numbers.
			chatty := api.StartRequest{Spec: api.Spec{Name: "chatty", Command: echoes}, Monitor: &api.MonitorSpec{Filter: "got", CooldownMS: new(0)}}
			_, err := agent.Start(r.ctx(), chatty)
			r.check(err)
			for range 8 {
				r.send("chatty", "line")
				testenv.Eventually(t, "the match is delivered", func() bool { return slices.Contains(agent.told(lease), "chatty match") })
			}

			var damaged []byte
			r.betweenDaemons(func() {
				r.editStore("PRAGMA wal_checkpoint(TRUNCATE)")
				db, err := os.ReadFile(r.path("tend.db"))
				r.check(err)
				damaged = damage(db)
				r.write(r.path("tend.db"), string(damaged))
			})
			r.answers(server, "again")
			r.send("job", "go")
			_, job = r.follow(job.ID)
			r.exitedWith(job, 3)

			aside, _ := filepath.Glob(r.path("tend.db.corrupt-*[0-9]"))
			if len(aside) != 1 {
				t.Fatalf("the stores set aside are %q", aside)
			}
			if kept, _ := os.ReadFile(aside[0]); !bytes.Equal(kept, damaged) {
				t.Error("the corrupt store was changed")
			}

			agent.start("later", "read -r go")
			r.send("later", "go")
			r.follow("later")
			if events := agent.told(lease); !slices.Contains(events, "later exited") {
				t.Errorf("the agent was told %q", events)
			}
		})
	}
}

// SQLite has no checksums, so damage inside a value passes its integrity check.
func TestADamagedRowStopsNoDaemon(t *testing.T) {
	for table, column := range map[string]string{"specs": "spec", "states": "state", "events": "event", "items": "value"} {
		t.Run(table, func(t *testing.T) {
			r := newRig(t)
			agent, _ := r.agent()
			server := agent.start("server", echoes)
			agent.start("job", "read -r go")
			r.send("job", "go")
			r.follow("job")
			r.betweenDaemons(func() { r.editStore(fmt.Sprintf("UPDATE %s SET %[2]s = substr(%[2]s, 1, 9)", table, column)) })
			r.answers(server, "again")
			r.works()
			out, _ := r.cli("events")
			r.mentions(out, "exited with code 4")
		})
	}
}

func TestANewerSchemaIsRefusedUntouched(t *testing.T) {
	r := newRig(t)
	r.works()
	r.check(r.Shutdown(r.ctx(), api.ShutdownRequest{}))
	r.editStore("PRAGMA user_version = 99")
	before, err := os.ReadFile(r.path("tend.db"))
	r.check(err)

	out, code := r.cli("ps")
	r.mentions(out, "schema version 99", "newer tend")
	if after, _ := os.ReadFile(r.path("tend.db")); code != 1 || !bytes.Equal(before, after) {
		t.Errorf("tend ps exited with %d, and the store is the same: %v", code, bytes.Equal(before, after))
	}
}

func TestCommandsOutliveADaemonThatCannotStart(t *testing.T) {
	r := newRig(t)
	p := r.start("server", echoes)
	r.configure("stop_grace = 'soon'\n")
	r.killDaemon()
	_, err := r.client(tend.Options{}).Status(r.ctx())
	r.refused(err, api.Unavailable, "config.toml:1", "soon")
	r.configure("")
	r.answers(p, "again")
}

func TestAStateFolderTooLongForASocket(t *testing.T) {
	t.Parallel()
	r := rigAt(t, filepath.Join(t.TempDir(), strings.Repeat("long ?#%é ", 20), strings.Repeat("x", 200)), testenv.Binary(t))
	p := r.start("server", echoes)
	r.killDaemon()
	r.answers(p, "again")
	out, _ := r.cli("ps")
	r.mentions(out, "server")
}
