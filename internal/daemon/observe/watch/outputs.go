package watch

import (
	"path"
	"time"

	"github.com/tend/tend/internal/text/cycles"
)

// A stage is what a process was doing when a file changed.
type stage int

const (
	atRest  stage = iota // its cycle was over
	working              // it was building, starting, or on its way to an exit
	alive                // it was running, as it may for ever
)

// How many cycles in a row a file must change in to be taken for the process's own.
const (
	likelyStreak   = 2 // for one that the process seems to have made, or that stays the same
	ordinaryStreak = 4
	editedStreak   = 7 // for one that has been edited, as git does to a generated file
	// erraticStreak is how many more it takes if the changes don't keep to their time in the cycle.
	erraticStreak = 3
	maxSuspects   = 50_000
)

// outputs finds the watched files that a command writes itself, which would rerun it for ever.
//
// The system doesn't say who has written a file, so it goes by those that change in every cycle,
// and not between two. A quick editor can look the same. So no verdict rests on that until
// a trial: a cycle during which the caller is blocked, and in which the file changes again.
type outputs struct {
	cycle int
	trial bool
	files map[string]*suspect
}

type suspect struct {
	edited bool // it has changed between cycles
	made   bool // it first appeared in one
	proven bool // by a trial

	// These are of its last change, and streak counts the cycles in a row up to that.
	cycle, streak int
	offset        time.Duration
	sum           uint64
	dismissed     bool
}

func (o *outputs) nextCycle(trial bool) {
	o.cycle, o.trial = o.cycle+1, trial
}

// endTrial notes that the caller has its answer, and may edit again.
func (o *outputs) endTrial() { o.trial = false }

// isOwn takes in a change that came offset after the start of its cycle.
func (o *outputs) isOwn(e cycles.Edit, at stage, offset time.Duration) bool {
	if e.Path == "" {
		return false
	}
	isNew := o.files[e.Path] == nil || o.files[e.Path].made
	own := o.judge(e.Path, e, at, offset)
	if isNew && (e.Created || e.Removed) && at != alive {
		// Temporary files have new names each time, so their folder is a suspect too.
		own = o.judge(path.Dir(e.Path)+"/", cycles.Edit{}, at, offset) || own
	}
	return own
}

func (o *outputs) judge(key string, e cycles.Edit, at stage, offset time.Duration) bool {
	s := o.files[key]
	if s == nil {
		if o.files == nil || len(o.files) >= maxSuspects {
			o.files = map[string]*suspect{}
		}
		s = &suspect{made: e.Created}
		o.files[key] = s
	}
	if at == atRest {
		*s = suspect{edited: true, made: s.made}
		return false
	}
	// A file is empty for a moment in any save, so that says nothing.
	likely := s.made || cycles.LooksGenerated(e.Path) || e.Sum == s.sum && e.Sum != 0 && e.Sum != emptySum
	needed := ordinaryStreak
	if s.edited {
		needed = editedStreak
	} else if likely {
		needed = likelyStreak
	}
	// Every edit falls within the run of a server or a slow command. Its own writes keep to their time,
	// but so do a script's edits, so it takes a likely file or a trial too.
	punctual := (offset - s.offset).Abs() <= 100*time.Millisecond+offset/4
	seemsOwn := punctual && (likely || o.trial || s.proven)
	switch {
	case s.streak > 0 && s.cycle == o.cycle:
		return s.dismissed && (at == working || punctual || o.trial)
	case at == alive && !seemsOwn, s.cycle < o.cycle-1 && !s.proven:
		s.streak = 1
	default:
		s.streak++
	}
	if at == alive {
		needed++
	} else if !punctual && !o.trial && !s.proven {
		needed += erraticStreak
	}
	s.cycle, s.offset, s.sum, s.dismissed = o.cycle, offset, e.Sum, s.streak >= needed
	s.proven = s.dismissed && (s.proven || o.trial)
	return s.dismissed
}

// needsTrial reports whether this cycle has passed over a change that may have been an edit.
func (o *outputs) needsTrial() bool {
	for _, s := range o.files {
		if s.dismissed && s.cycle == o.cycle && !s.proven {
			return true
		}
	}
	return false
}
