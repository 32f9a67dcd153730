package service

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/output"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/daemon/request"
	"github.com/tend/tend/internal/text/digest"
)

const (
	maxTail   = 256 << 10
	maxFollow = api.Duration(60 * time.Second)
	// filePoll paces the following of a file that the keeper doesn't write, and so can't announce.
	filePoll = 100 * time.Millisecond
)

// Tail returns the bytes that a log or a file of the workspace has, or gains while it is followed.
func (s *Service) Tail(ctx context.Context, caller api.Caller, req api.TailRequest) (api.TailResult, error) {
	c := s.begin(caller, 0)
	res := api.TailResult{Path: req.Path, StartOffset: -1, Follow: max(0, min(req.Follow, maxFollow))}
	if req.StartOffset != nil {
		res.StartOffset = *req.StartOffset
	}
	p, path, err := c.resolveTail(req.Path)
	if err != nil {
		return res, err
	}
	if p != nil {
		err = c.tailLog(ctx, p, &res)
	} else {
		err = c.tailFile(ctx, path, &res)
	}
	res.Delivery = c.deliver()
	return res, err
}

// resolveTail returns the process whose log a path is, or else the path relative to the workspace.
func (c *call) resolveTail(path string) (*registry.Process, string, error) {
	if path == "" {
		return nil, "", invalid("no path was given; give a log_path, or a file in the workspace")
	}
	if path = request.ExpandHome(path, nil); !filepath.IsAbs(path) {
		path = filepath.Join(c.caller.Workspace, path)
	}
	// The log itself is missing for a moment at each rotation, so only its folder is resolved.
	logs, _ := filepath.EvalSymlinks(c.r.Home.Logs())
	resolved, err := filepath.EvalSymlinks(path)
	if dir, _ := filepath.EvalSymlinks(filepath.Dir(path)); dir == logs {
		resolved = filepath.Join(dir, filepath.Base(path))
	}
	if filepath.Dir(resolved) == logs {
		var owner *registry.Process
		c.r.View(func(v *registry.View) {
			if p := v.Owning(filepath.Base(resolved)); p != nil && c.svc.Leases.Reaches(v, c.caller, p) && filepath.Base(p.Log) == filepath.Base(resolved) {
				owner = p
			}
		})
		if owner != nil {
			return owner, "", nil
		}
		return nil, "", api.Errorf(api.NotFound, "%q is not the log of a process of this workspace; use the log_path of one", path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", api.Errorf(api.NotFound, "%q does not exist; give a log_path, or a file in the workspace", path)
	}
	// The state folder can lie inside the workspace, and its store holds environments.
	home, _ := filepath.EvalSymlinks(string(c.r.Home)) // if it is missing, nothing lies in it
	_, inHome := below(home, resolved)
	relative, inside := below(c.caller.Workspace, resolved)
	if err != nil || !inside || inHome {
		return nil, "", api.Errorf(api.Forbidden, "%q is outside the workspace %s, once links are resolved; only its files and tend's logs can be read", path, c.caller.Workspace)
	}
	return nil, relative, nil
}

func below(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// take adds to res what a log has past its end offset, and reports whether res is full.
func take(log digest.Log, res *api.TailResult) (bool, error) {
	if res.StartOffset < 0 || res.StartOffset > log.End {
		res.StartOffset = log.End
	}
	res.EndOffset = max(res.EndOffset, res.StartOffset)
	for res.EndOffset < log.End {
		if len(res.Data) == maxTail {
			res.Truncated = true
			return true, nil
		}
		data, at, err := log.Bytes(res.EndOffset, maxTail-len(res.Data))
		if err != nil {
			return false, api.Errorf(api.Failure, "cannot read %q: %v", res.Path, err)
		}
		if lost := at - res.EndOffset; lost > 0 {
			res.Notes = append(res.Notes, api.FormatSize(lost)+" after the first "+api.FormatSize(int64(len(res.Data)))+" of this content are gone, past the log's cap")
		}
		res.Data, res.EndOffset = append(res.Data, data...), at+int64(len(data))
		if len(data) == 0 {
			break
		}
	}
	return false, nil
}

func (c *call) tailLog(ctx context.Context, p *registry.Process, res *api.TailResult) error {
	full := func(s *output.Snapshot) (api.Woke, time.Duration, error) {
		full, err := take(s.Log, res)
		return when(full, api.WokeOutput), 0, err
	}
	_, _, err := c.await(ctx, wait{processes: []*registry.Process{p}, goal: full, limit: res.Follow, output: true})
	return err
}

func (c *call) tailFile(ctx context.Context, path string, res *api.TailResult) error {
	// Opening through a root keeps a link that is swapped in meanwhile from leading outside.
	root, err := os.OpenRoot(c.caller.Workspace)
	if err != nil {
		return api.Errorf(api.Failure, "cannot open the workspace: %v", err)
	}
	defer root.Close()
	w := c.r.NewWaiter()
	interrupted, done := c.interruptible(w)
	defer done()
	secrets := c.workspaceSecrets()

	var previous fs.FileInfo
	for {
		left := res.Follow.Std() - time.Since(c.began)
		full := false
		info, err := root.Stat(path)
		switch {
		case err == nil && !info.Mode().IsRegular():
			return invalid("%q is not an ordinary file; give a log", res.Path)
		case err == nil:
			if previous != nil && (!os.SameFile(previous, info) || info.Size() < res.EndOffset) {
				res.StartOffset, res.EndOffset = 0, 0
				res.Notes = append(res.Notes, "the file was rotated; the offsets are those of the new one")
			}
			previous = info
			full, err = takeFile(root, path, digest.Log{Secrets: secrets, End: info.Size()}, res)
		}
		// A file is missing for a moment while it is rotated.
		if err != nil && (previous == nil || !errors.Is(err, fs.ErrNotExist)) {
			return api.Errorf(api.Failure, "cannot read %q: %v", res.Path, err)
		}
		if full || left <= 0 || interrupted() {
			return nil
		}
		if err := w.Sleep(ctx, min(left, filePoll)); err != nil {
			return err
		}
	}
}

func takeFile(root *os.Root, path string, log digest.Log, res *api.TailResult) (bool, error) {
	file, err := root.Open(path)
	if err != nil {
		return false, err
	}
	defer file.Close()
	log.Source = plainFile{file}
	return take(log, res)
}

type plainFile struct{ io.ReaderAt }

func (f plainFile) Read(p []byte, off int64) (int, int64, error) {
	n, err := f.ReadAt(p, off)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, off, err
}

// workspaceSecrets returns the secrets of all the workspace's processes, any of which may have written a file.
func (c *call) workspaceSecrets() *digest.Secrets {
	var sets []*digest.Secrets
	c.r.View(func(v *registry.View) {
		for p := range v.All() {
			if p.Workspace == c.caller.Workspace {
				sets = append(sets, p.Secrets)
			}
		}
	})
	return digest.JoinSecrets(sets...)
}
