package release_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tend/tend"
	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv"
)

// A store holds whole paths. So a frozen state is made and opened at the same
// place, on a small disk that only the tests' namespace sees.
const (
	disk      = "/srv"
	stateDir  = disk + "/state"
	workspace = disk + "/shop"
)

// machine is that disk, with the binary under test.
type machine struct {
	*testing.T
	client *tend.Client
}

var environ = []string{"PATH=/usr/bin:/bin", "USER=ada", "TEND_HOME=" + stateDir}

// onMachine unpacks an archive, if there is one, runs use, and leaves nothing running or mounted.
func onMachine(t *testing.T, archive []byte, use func(machine)) {
	if !testenv.Isolated() {
		testenv.Skip(t, "this system gives the tests no namespaces of their own")
	}
	binary := testenv.Binary(t)
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=32m,mode=755"); err != nil {
		testenv.Skip(t, "cannot mount a small disk: "+err.Error())
	}
	defer func() { must(t, syscall.Unmount(disk, syscall.MNT_DETACH)) }()
	must(t, os.Mkdir(stateDir, 0o700))
	must(t, os.Mkdir(workspace, 0o755))
	if archive != nil {
		unpack(t, archive)
	}
	client, err := tend.New(tend.Options{
		Home: stateDir, Binary: binary, Workspace: workspace, Owner: "ada",
		Origin: &api.Origin{Dir: workspace, Environ: api.NewEnviron(environ)},
	})
	must(t, err)
	defer client.Close()
	m := machine{t, client}
	defer m.tend("daemon", "stop", "--yes")
	// Without this, the client would start a daemon in the environment of the tests.
	if archive != nil {
		m.tend("ps")
	}
	use(m)
}

func (m machine) tend(args ...string) {
	m.Helper()
	cmd := exec.Command(testenv.Binary(m), args...)
	cmd.Dir, cmd.Env = workspace, environ
	if out, err := cmd.CombinedOutput(); err != nil {
		m.Fatalf("tend %v: %v\n%s", args, err, out)
	}
}

// pack archives the disk's plain files, without their owners.
func pack(t *testing.T) []byte {
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	w := tar.NewWriter(compressed)
	must(t, filepath.Walk(disk, func(path string, info os.FileInfo, err error) error {
		// The note of the newest binary is a path of the machine that froze it.
		if err != nil || !info.Mode().IsRegular() || path == stateDir+"/binary" {
			return err
		}
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, w.WriteHeader(&tar.Header{Name: strings.TrimPrefix(path, disk+"/"), Mode: int64(info.Mode().Perm()), Size: int64(len(data))}))
		_, err = w.Write(data)
		return err
	}))
	must(t, errors.Join(w.Close(), compressed.Close()))
	return archive.Bytes()
}

func unpack(t *testing.T, archive []byte) {
	compressed, err := gzip.NewReader(bytes.NewReader(archive))
	must(t, err)
	for r := tar.NewReader(compressed); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(t, err)
		data, err := io.ReadAll(r)
		must(t, err)
		path := filepath.Join(disk, header.Name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, data, header.FileInfo().Mode()))
	}
}

// answers opens a frozen state and reads all of it, as decoded JSON.
func answers(t *testing.T, archive []byte) (decoded any) {
	opened := time.Now()
	onMachine(t, archive, func(m machine) {
		text, err := json.Marshal(m.readAll(opened))
		must(t, err)
		must(t, json.Unmarshal(text, &decoded))
	})
	return lasting(decoded, opened)
}

// got turns a call's failure into its answer, so that one comparison shows every difference.
func got[T any](answer T, err error) any {
	if err != nil {
		return object{"failed": err.Error()}
	}
	return answer
}

func (m machine) readAll(opened time.Time) object {
	ctx, c := m.Context(), m.client
	list, err := c.List(ctx, api.ListRequest{All: true, Everywhere: true})
	must(m.T, err)
	processes, logs := object{}, object{}
	for _, p := range list.Processes {
		processes[p.Name], logs[p.Name] = p, m.readLog(p.ID)
	}
	var events []api.Event
	for event, err := range c.Events(ctx, api.EventsRequest{Everywhere: true}) {
		must(m.T, err)
		events = append(events, event)
	}
	all := object{
		"processes": processes, "logs": logs, "events": stored(events, opened),
		"ports":         got(c.PlanUp(ctx, api.ProjectRequest{})),
		"agents":        got(c.Agents(ctx)),
		"crashes":       got(c.AgentCrashes(ctx, "")),
		"notifications": got(c.Notifications(ctx)),
		"lease":         m.readLease(opened),
	}
	// A restart shows that the command, its folder and its environment were kept.
	_, err = c.Restart(ctx, api.RestartRequest{Name: "build"})
	must(m.T, err)
	_, err = c.Wait(ctx, api.WaitRequest{Names: []string{"build"}, Wait: patience})
	must(m.T, err)
	all["restart"] = m.readLog("build")
	return all
}

// readLog gives a long log as its hash and its two ends.
func (m machine) readLog(name string) object {
	var data []byte
	var lost, cursor int64
	for chunk, err := range m.client.Logs(m.Context(), api.LogsRequest{Name: name, Format: api.LogRaw}) {
		must(m.T, err)
		data, lost, cursor = append(data, chunk.Data...), lost+chunk.Lost, chunk.Cursor
	}
	text := string(data)
	if len(text) > 200 {
		text = fmt.Sprintf("%s...%s (SHA-256 %x)", text[:20], text[len(text)-20:], sha256.Sum256(data))
	}
	return object{"text": text, "lost": lost, "end": cursor}
}

// since is bounded by the present too, for a machine whose clock is behind the release's.
func since(opened, at time.Time) bool { return !at.Before(opened) && !at.After(time.Now()) }

// stored drops the events that the opening itself caused.
func stored(events []api.Event, opened time.Time) []api.Event {
	return slices.DeleteFunc(events, func(event api.Event) bool { return since(opened, event.Time) })
}

// lasting blanks what no two openings share, and what a release may reword.
func lasting(value any, opened time.Time) any {
	switch value := value.(type) {
	case object:
		delete(value, "notes")
		for key, inner := range value {
			value[key] = lasting(inner, opened)
		}
	case []any:
		for i, inner := range value {
			value[i] = lasting(inner, opened)
		}
	case string:
		if at, err := time.Parse(time.RFC3339Nano, value); err == nil && since(opened, at) {
			return "after the opening"
		}
	}
	return value
}

// differences lists where present departs from released. It may have more keys.
func differences(where string, released, present any) (all []string) {
	fields, isObject := released.(object)
	items, isList := released.([]any)
	presentItems, _ := present.([]any)
	switch {
	case isObject && at(present) != nil:
		for key, field := range fields {
			all = append(all, differences(where+"."+key, field, at(present)[key])...)
		}
	case isList && len(items) == len(presentItems):
		for i, item := range items {
			all = append(all, differences(fmt.Sprintf("%s[%d]", where, i), item, presentItems[i])...)
		}
	case !reflect.DeepEqual(released, present):
		all = append(all, fmt.Sprintf("%s was %v, and is %v", where, released, present))
	}
	return all
}

func TestReleasedStateReadsBack(t *testing.T) {
	if *freeze != "" {
		var archive []byte
		onMachine(t, nil, func(m machine) { archive = m.makeState() })
		text, err := json.MarshalIndent(answers(t, archive), "", " ")
		must(t, err)
		record(t, "state.tar.gz", archive)
		record(t, "state.json", append(text, '\n'))
	}
	for _, release := range releases(t) {
		archive, err := os.ReadFile(filepath.Join(release, "state.tar.gz"))
		must(t, err)
		text, err := os.ReadFile(filepath.Join(release, "state.json"))
		must(t, err)
		var released any
		must(t, json.Unmarshal(text, &released))
		for _, difference := range differences(filepath.Base(release), released, answers(t, archive)) {
			t.Error(difference)
		}
	}
}

func TestALossOfStateIsCaught(t *testing.T) {
	released := object{"logs": []any{object{"end": 3.0}}}
	for want, present := range map[string]any{
		"":                 object{"logs": []any{object{"end": 3.0, "novel": true}}},
		".logs[0].end was": object{"logs": []any{object{"end": 2.0}}},
		".logs was":        object{},
	} {
		if got := strings.Join(differences("", released, present), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
