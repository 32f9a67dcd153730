// Package worktree notices when a workspace's folder is removed, or when the
// symbolic link that led to it is pointed elsewhere.
package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/daemon/lifecycle"
	"github.com/tend/tend/internal/daemon/registry"
	"github.com/tend/tend/internal/files/spelling"
)

// Worktrees knows the folders of the workspaces that have live processes.
type Worktrees struct {
	r *registry.Registry
	// watch has the system tell of changes to the .git file of a linked worktree. Nothing else
	// touches that file, so it costs no wake-ups. What it misses is found at the next list.
	watch func() func(path string)

	// These are guarded by the registry's mutex.
	folders  map[string]folder
	hasLinks bool
}

// folder is what has been seen of one workspace.
type folder struct {
	// existed tells a folder from a workspace that is only a label. wasLinked says that its .git was a file.
	existed, wasLinked bool
	removed            bool
}

// Observe adds the observer to a registry that has yet to recover.
func Observe(r *registry.Registry) *Worktrees {
	w := &Worktrees{r: r, folders: map[string]folder{}}
	w.watch = sync.OnceValue(func() func(string) { return r.Machine.WatchPaths(r.Context(), w.checkSoon) })
	r.AddObserver(registry.Observer{Attach: w.attach, Describe: w.describe, Recovered: func(tx *registry.Tx) {
		w.hasLinks = len(tx.Where(isLinked)) > 0
	}})
	return w
}

func isLinked(p *registry.Process) bool { return p.Link != "" }

func (w *Worktrees) attach(tx *registry.Tx, run *registry.Run) {
	p := run.Process
	w.hasLinks = w.hasLinks || isLinked(p)
	if known, seen := w.folders[p.Workspace]; filepath.IsAbs(p.Workspace) && (!seen || known.removed) {
		w.folders[p.Workspace] = folder{existed: known.existed || p.Cwd == p.Workspace || strings.HasPrefix(p.Cwd, p.Workspace+string(filepath.Separator))}
		tx.Go(func() { w.look(p.Workspace) })
	}
}

// isOrphaned reports whether p is live and its folder is gone. One that was started through a link follows that.
func (w *Worktrees) isOrphaned(p *registry.Process) bool {
	return p.Active() && w.folders[p.Workspace].removed && p.LinkTarget == ""
}

func (w *Worktrees) describe(_ *registry.View, p *registry.Process, _ string, out *api.Process) {
	out.WorkspaceRemoved = w.isOrphaned(p)
}

// checkSoon lets "git worktree repair", or a removal and a new add, finish first.
func (w *Worktrees) checkSoon() {
	if w.r.Pause(w.r.Context(), 500*time.Millisecond) == nil {
		w.Check()
	}
}

// Check looks at the folder of each workspace that has live processes, and forgets the others.
func (w *Worktrees) Check() {
	w.FollowLinks()
	inUse := map[string]bool{}
	w.r.View(func(v *registry.View) {
		for p := range v.All() {
			if p.Active() && filepath.IsAbs(p.Workspace) {
				inUse[p.Workspace] = true
			}
		}
		for workspace := range w.folders {
			if !inUse[workspace] {
				delete(w.folders, workspace)
			}
		}
	})
	for workspace := range inUse {
		w.look(workspace)
	}
}

// look flags the processes of a workspace that has been removed, and stops those of agents.
// A command that a call waits on is left to end, since it may be what removes the folder.
func (w *Worktrees) look(workspace string) {
	link := filepath.Join(workspace, ".git")
	_, folderErr := os.Stat(workspace)
	git, gitErr := os.Stat(link)
	linked := gitErr == nil && git.Mode().IsRegular()
	if linked {
		w.watch()(link)
	}
	w.r.Update(func(tx *registry.Tx) {
		before := w.folders[workspace]
		now := folder{existed: before.existed || folderErr == nil, wasLinked: before.wasLinked || linked}
		// A server that writes a cache can bring the folder back, but not its link to the repository.
		now.removed = now.existed && errors.Is(folderErr, fs.ErrNotExist) || now.wasLinked && errors.Is(gitErr, fs.ErrNotExist)
		if w.folders[workspace] = now; !now.removed && !before.removed {
			return
		}
		for _, p := range tx.Where(func(p *registry.Process) bool { return p.Workspace == workspace && p.Active() }) {
			if now.removed != before.removed {
				tx.Changed(p)
			}
			if w.isOrphaned(p) && p.ByAgent() && !p.Foreground && p.Life.Stop == nil && p.Log != "" {
				tx.Step(p, lifecycle.StopRequested{Reason: api.ReasonWorkspaceRemoved})
			}
		}
	})
}

// FollowLinks finds where the links lead now through which processes were started.
func (w *Worktrees) FollowLinks() {
	linked := registry.Get(w.r, func(v *registry.View) []*registry.Process {
		if !w.hasLinks {
			return nil
		}
		return v.Where(isLinked)
	})
	targets := map[string]string{}
	for _, p := range linked {
		if _, followed := targets[p.Link]; !followed {
			targets[p.Link] = targetOf(p.Link)
		}
	}
	if len(linked) > 0 {
		w.r.View(func(*registry.View) {
			for _, p := range linked {
				p.LinkTarget = targets[p.Link]
			}
		})
	}
}

func targetOf(link string) string {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return ""
	}
	return spelling.Stored(target)
}
