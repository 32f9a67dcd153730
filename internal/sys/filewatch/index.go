package filewatch

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MaxEntries bounds the files and folders of one tree.
const MaxEntries = 500_000

// Tick is how far the time in a file's record may lag the clock: the kernel takes it from its timer.
const Tick = 10 * time.Millisecond

// coarsest is FAT's unit of time. Some other file systems keep whole seconds.
const coarsest = 2 * time.Second

// index remembers a tree's files, and finds changes by comparing them with the disk.
// Notifications only tell it where to look, so polling is the same code.
type index struct {
	selection
	workspace, private string

	root     *entry
	rootPath string
	folders  map[string]*entry
	entries  int
	census   uint64

	// watch and unwatch are told of each folder before it is listed, and after it has gone.
	watch, unwatch func(dir string)
}

// entry is a file or folder.
type entry struct {
	children map[string]*entry // nil unless it is a folder that is looked into
	isDir    bool
	ignored  bool
	// exempt marks an ignored folder that a glob names. Git has nothing more to say of what is in it.
	exempt bool
	// passage marks a folder that would be left out, were it not on the way to what a glob names.
	passage                 bool
	selected                bool
	size, modified, changed int64
	// latest is the last moment at which the file itself can have changed, or when that was seen.
	latest int64
}

// A hint is a reason to look at a path.
type hint struct {
	// notified is when the system spoke of it, if it did.
	notified time.Time
	// written says that it has changed, even if its record looks the same.
	written bool
	// deep has all below it looked at too, and its watches set anew: it may be another folder of the same name.
	deep bool
	// floor is the earliest that it can have changed. A folder that is moved in brings old files.
	floor time.Time
}

// pathState is what is at a path now. Info is nil if there is nothing that matters.
type pathState struct {
	hint
	path   string
	parent *entry
	old    *entry
	info   fs.FileInfo
}

// pass is one update of an index, which goes down a level at a time so as to ask git once for each.
type pass struct {
	*index
	// askAgain says that the rules on what is ignored have changed.
	askAgain     bool
	rulesChanged bool
	added        map[*entry]bool // the new folders
	changes      []Change
	next         map[string]hint
}

// update looks at the hinted paths, and returns what has changed.
func (x *index) update(hints map[string]hint) ([]Change, error) {
	p := pass{index: x, added: map[*entry]bool{x.root: x.entries == 0}}
	err := p.run(hints)
	if p.rulesChanged && err == nil {
		p.askAgain = true
		err = p.run(map[string]hint{x.rootPath: {deep: true}})
	}
	return p.changes, err
}

func (p *pass) run(hints map[string]hint) error {
	for ; len(hints) > 0; hints = p.next {
		p.next = map[string]hint{}
		seen := p.stat(hints)
		// Watches go before any is set: a folder that has moved would keep its old one, with its old path.
		var unknown []string
		for i := range seen {
			s := &seen[i]
			if s.old != p.root && p.folders[filepath.Dir(s.path)] != s.parent {
				continue // it went with its folder
			}
			if s.old != nil && s.old != p.root && (s.info == nil || s.info.IsDir() != s.old.isDir) {
				p.remove(s.path, s.old, true)
				delete(s.parent.children, filepath.Base(s.path))
				s.old = nil
			} else if s.old != nil && s.deep && !s.notified.IsZero() {
				p.unwatchAll(s.path, s.old)
			}
			if s.info != nil && s.old != p.root && (s.old == nil || p.askAgain) && !s.parent.exempt {
				unknown = append(unknown, s.path)
			}
		}
		ignored := gitIgnores(p.workspace, p.private, unknown)
		for _, s := range seen {
			if s.info != nil && (s.old == p.root || p.folders[filepath.Dir(s.path)] == s.parent) {
				p.record(s, ignored[s.path])
			}
		}
		if p.entries > MaxEntries {
			return fmt.Errorf("%s holds more than %d files and folders that git does not ignore", p.rootPath, MaxEntries)
		}
	}
	return nil
}

func (p *pass) stat(hints map[string]hint) (seen []pathState) {
	for path, h := range hints {
		s := pathState{hint: h, path: path, parent: p.folders[filepath.Dir(path)]}
		name := filepath.Base(path)
		switch {
		case path == p.rootPath:
			s.old = p.root
			if s.info, _ = os.Stat(path); s.info == nil {
				p.list(s, p.root, h.floor)
			}
		case s.parent == nil || path == p.private:
			continue
		case p.names(path):
			s.old = s.parent.children[name]
			s.info, _ = os.Stat(path) // what can't be looked at counts as gone
		case isClutter(name) || s.parent.passage:
			continue
		default:
			s.old = s.parent.children[name]
			isFile, isDir := name == ignoreFile || p.selects(path), p.reaches(path)
			if isFile || isDir {
				if info, err := os.Lstat(path); err == nil && (info.IsDir() && isDir || !info.IsDir() && isFile) {
					s.info = info
				}
			}
		}
		if s.info != nil || s.old != nil {
			seen = append(seen, s)
		}
	}
	return seen
}

func (p *pass) record(s pathState, ignored bool) {
	e, isNew := s.old, s.old == nil
	if isNew || p.askAgain && e != p.root {
		named, isBase := p.names(s.path), p.isBase(s.path)
		fresh := &entry{isDir: s.info.IsDir(), ignored: ignored && !named, exempt: s.parent.exempt || ignored && isBase}
		fresh.passage = named && !isBase && (ignored || s.parent.passage || isClutter(filepath.Base(s.path)))
		if isNew || fresh.ignored != e.ignored || fresh.exempt != e.exempt || fresh.passage != e.passage {
			if !isNew {
				p.remove(s.path, e, false)
			}
			e, isNew = fresh, true
			s.parent.children[filepath.Base(s.path)] = e
			p.entries++
		}
	}
	switch {
	case e.ignored:
	case !e.isDir:
		p.recordFile(s, e, isNew)
	case isNew:
		e.children, p.folders[s.path] = map[string]*entry{}, e
		p.added[e] = true
		p.list(s, e, s.time())
	case s.deep && s.written:
		p.list(s, e, s.time())
	case s.deep:
		p.list(s, e, s.floor)
	}
}

// list has the next level look at all that is in a folder, or was.
func (p *pass) list(s pathState, folder *entry, floor time.Time) {
	p.watch(s.path)
	below := hint{deep: true, floor: floor}
	for name := range folder.children {
		p.next[filepath.Join(s.path, name)] = below
	}
	dir, err := os.Open(s.path)
	if err != nil {
		return // nor can the watched program read it
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(MaxEntries + 1)
	for _, name := range names {
		p.next[filepath.Join(s.path, name)] = below
	}
}

func (p *pass) recordFile(s pathState, e *entry, isNew bool) {
	size, modified, changed := s.info.Size(), s.info.ModTime().UnixNano(), changeTime(s.info).UnixNano()
	// A notification of anything but a write is about permissions or links.
	differs := isNew || s.written || size != e.size || modified != e.modified || changed != e.changed && s.notified.IsZero()
	if differs || changed != e.changed {
		e.latest = min(withLag(changeTime(s.info)).UnixNano(), time.Now().UnixNano())
	}
	e.size, e.modified, e.changed = size, modified, changed
	if isNew && p.selects(s.path) {
		e.selected = true
		p.census += hashOf(s.path)
	}
	// The rules of a folder that is new in this pass are in force already.
	if differs && filepath.Base(s.path) == ignoreFile && !p.added[s.parent] {
		p.rulesChanged = true
	}
	if differs && e.selected {
		p.changes = append(p.changes, Change{Path: s.path, At: s.time(), Created: isNew})
	}
}

// withLag returns the last moment that a time in a file's record can stand for.
func withLag(recorded time.Time) time.Time {
	if recorded.Nanosecond() == 0 {
		return recorded.Add(coarsest + Tick)
	}
	return recorded.Add(Tick)
}

// time returns the latest moment at which the path can have changed.
func (s pathState) time() time.Time {
	recorded, latest := changeTime(s.info), time.Now()
	if !s.notified.IsZero() && s.notified.After(recorded) {
		latest = s.notified
	}
	switch at := withLag(recorded); {
	case at.After(latest):
		return latest
	case at.Before(s.floor):
		return s.floor
	default:
		return at
	}
}

// remove forgets an entry and all below it.
func (p *pass) remove(path string, e *entry, gone bool) {
	for name, child := range e.children {
		p.remove(filepath.Join(path, name), child, gone)
	}
	if e.children != nil {
		p.unwatch(path)
		delete(p.folders, path)
		clear(e.children)
	}
	p.rulesChanged = p.rulesChanged || gone && filepath.Base(path) == ignoreFile
	if e.selected {
		e.selected = false
		p.census -= hashOf(path)
		if gone {
			p.changes = append(p.changes, Change{Path: path, At: time.Now(), Removed: true})
		}
	}
	p.entries--
}

func (p *pass) unwatchAll(path string, e *entry) {
	if e.children != nil {
		p.unwatch(path)
	}
	for name, child := range e.children {
		if child.isDir {
			p.unwatchAll(filepath.Join(path, name), child)
		}
	}
}

// since returns the files that can have changed after t, but for those that are dated in the future.
func (x *index) since(t time.Time) (changes []Change) {
	for dir, folder := range x.folders {
		for name, e := range folder.children {
			if at := time.Unix(0, e.latest); e.selected && at.After(t) && e.changed <= e.latest {
				changes = append(changes, Change{Path: filepath.Join(dir, name), At: at})
			}
		}
	}
	return changes
}

func hashOf(path string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(path))
	return h.Sum64()
}
