package install

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tarball packs "name=text" as a file, "name->target" as a symbolic link and "name=>target" as a hard one.
func tarball(t testing.TB, members ...string) []byte {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	w := tar.NewWriter(z)
	for _, m := range members {
		if name, target, ok := strings.Cut(m, "->"); ok {
			must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
		} else if name, target, ok := strings.Cut(m, "=>"); ok {
			must(t, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}))
		} else {
			name, text, _ := strings.Cut(m, "=")
			must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}))
			_, _ = w.Write([]byte(text))
		}
	}
	must(t, cmp.Or(w.Close(), z.Close()))
	return b.Bytes()
}

func zipped(t testing.TB, members ...string) []byte {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for _, m := range members {
		name, text, _ := strings.Cut(m, "=")
		file, err := w.Create(name)
		must(t, err)
		_, _ = file.Write([]byte(text))
	}
	must(t, w.Close())
	return b.Bytes()
}

func release(t testing.TB, data []byte) Release {
	path := filepath.Join(t.TempDir(), "release")
	must(t, os.WriteFile(path, data, 0o600))
	return Release{ID: "a", Version: "1", Source: path, SHA256: fmt.Sprintf("%X  release", sha256.Sum256(data)), Binary: "run", Stall: time.Minute}
}

func install(t testing.TB, f Folder, r Release) error {
	u, err := f.Prepare(t.Context(), r, func(api.InstallProgress) {})
	if err != nil {
		return err
	}
	return cmp.Or(u.Apply(), u.Commit())
}

// contents maps each file under dir, but for receipts, to its text.
func contents(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != receiptName {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

// installed returns a folder with a first version, and data that the agent wrote.
func installed(t testing.TB) (Folder, map[string]string) {
	f := Folder(t.TempDir())
	must(t, install(t, f, release(t, tarball(t, "run=one", "lib/old=old", "was/dir=x", "file=x"))))
	must(t, os.WriteFile(filepath.Join(string(f), "a", "lib", "data"), []byte("mine"), 0o600))
	return f, contents(t, string(f))
}

func wantContents(t *testing.T, f Folder, want map[string]string) {
	t.Helper()
	if got := contents(t, string(f)); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachFormOfReleaseReplacesOnlyWhatWasInstalled(t *testing.T) {
	for name, data := range map[string][]byte{
		"program": []byte("two"),
		"tar":     tarball(t, "./run=two"),
		"wrapped": tarball(t, "a-2.0/run=two"),
		"zip":     zipped(t, "run=two", "__MACOSX/._run=x"),
	} {
		f, _ := installed(t)
		must(t, install(t, f, release(t, data)))
		wantContents(t, f, map[string]string{"a/run": "two", "a/lib/data": "mine"})
		if info, err := os.Stat(filepath.Join(string(f), "a", "run")); err != nil || info.Mode()&0o100 == 0 {
			t.Errorf("%s: the binary is not executable", name)
		}
		must(t, f.Remove("a", "run"))
		wantContents(t, f, map[string]string{"a/lib/data": "mine"})
	}
}

func TestAFailedInstallLeavesTheOldVersion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Length", "1000")
		_, _ = w.Write([]byte("tw"))
		if w.(http.Flusher).Flush(); r.URL.Path == "/stall" {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	with := func(change func(*Release)) Release {
		r := release(t, []byte("two"))
		change(&r)
		return r
	}
	for want, r := range map[string]Release{
		"wrong checksum":              with(func(r *Release) { r.SHA256 = strings.Repeat("0", 64) }),
		"no checksum":                 with(func(r *Release) { r.SHA256 = "" }),
		"not a SHA-256":               with(func(r *Release) { r.SHA256 = "abc" }),
		"was cut after 2 B":           with(func(r *Release) { r.Source = server.URL + "/cut" }),
		"/gone: the server answered":  with(func(r *Release) { r.Source = server.URL + "/gone?token=x" }),
		"nothing came":                with(func(r *Release) { r.Source, r.Stall = server.URL+"/stall", 50*time.Millisecond }),
		`no file "run"`:               release(t, tarball(t, "other=x")),
		`"../x" leads outside`:        release(t, tarball(t, "run=two", "../x=x")),
		`"/x" leads outside`:          release(t, zipped(t, "run=two", "/x=x")),
		`link "up" leads outside`:     release(t, tarball(t, "run=two", "up->..")),
		`link "w" leads outside`:      release(t, tarball(t, "v2/run=two", "v2/w->../v2/run")),
		`"up/x" cannot be made`:       release(t, tarball(t, "run=two", "up->../..", "up/x=x")),
		"hard: path escapes":          release(t, tarball(t, "run=two", "hard=>../download")),
		"the archive is damaged: zip": release(t, zipped(t, "run=two")[:40]),
	} {
		f, before := installed(t)
		if err := install(t, f, r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		wantContents(t, f, before)
	}
}

func TestAnUpdateIsUndoneFromWhereverItStopped(t *testing.T) {
	next := release(t, tarball(t, "run=two", "was=now a file", "file/now=a folder", "link->run", "z=z"))
	next.Version = "2"
	for _, obstacle := range []string{"", "link", "z"} {
		f, before := installed(t)
		u, err := f.Prepare(t.Context(), next, func(api.InstallProgress) {})
		must(t, err)
		if obstacle != "" {
			must(t, os.MkdirAll(filepath.Join(u.dest, obstacle, "data"), 0o755))
		}
		if err := u.Apply(); (err != nil) != (obstacle != "") {
			t.Errorf("with a folder at %q: %v", obstacle, err)
		}
		must(t, f.Recover()) // as the next daemon would
		wantContents(t, f, before)
		if r := f.Receipt("a"); r.Version != "1" || obstacle != "" && !exists(filepath.Join(u.dest, obstacle, "data")) {
			t.Errorf("with a folder at %q: it has moved, or the receipt is %+v", obstacle, r)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(tarball(f, "run=x", "l->run"))
	f.Add(zipped(f, "d/run=x"))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, "work"), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, "download"), data, 0o600))
		files, _ := unpack(filepath.Join(dir, "download"), filepath.Join(dir, "work", "new"), "run")
		if entries, _ := os.ReadDir(dir); len(entries) != 2 {
			t.Fatalf("it wrote outside its folder: %v", entries)
		}
		for _, name := range files {
			if !filepath.IsLocal(name) {
				t.Fatalf("it lists %q", name)
			}
		}
	})
}
