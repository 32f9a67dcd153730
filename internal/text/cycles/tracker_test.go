package cycles

import (
	"testing"
	"time"
)

const ms = time.Millisecond

// atRest returns a tool whose first cycle passed long ago.
func atRest(t *testing.T) *stage { return newStage(t, plain).cycle().after(time.Minute) }

func (s *stage) cycle() *stage { return s.print("begin").after(300 * ms).print("pass") }

// edit gives a file a content that it has not had.
func (s *stage) edit(path string) *stage {
	s.Edit(Edit{Path: path, At: s.now, Sum: uint64(s.now.UnixNano())})
	return s
}

// holds checks for how long from now the verdict is held back, and for which edit.
func (s *stage) holds(d time.Duration, path string) Doubt {
	s.t.Helper()
	doubt := s.Doubt()
	if got := max(0, doubt.Until.Sub(s.now)); got != d || doubt.Edit.Path != path {
		s.t.Errorf("the verdict is held for %v because of %q; want %v and %q", got, doubt.Edit.Path, d, path)
	}
	return doubt
}

func TestTheCycleOfALoneSaveIsTheLastWord(t *testing.T) {
	s := atRest(t).edit("a.ts")
	s.holds(Patience, "a.ts")
	s.after(250*ms).cycle().holds(0, "")
}

func TestACycleThatBeganBeforeAnEditDoesNotAnswerIt(t *testing.T) {
	s := atRest(t).edit("a.ts").after(250 * ms).print("begin").after(100 * ms).edit("b.ts").after(time.Second).print("pass")
	s.holds(Patience, "b.ts")
	s.after(250*ms).cycle().holds(reaction, "")
}

func TestACycleCloseToAnEditMayHaveMissedIt(t *testing.T) {
	atRest(t).edit("a.ts").after(5*ms).cycle().holds(glance, "")
	atRest(t).edit("a.ts").after(10*ms).edit("a.ts").after(ms).cycle().holds(reaction, "")
	atRest(t).edit("a.ts").after(249*ms).edit("b.ts").after(ms).cycle().holds(reaction, "")
	atRest(t).edit("a.ts").after(ms).print("begin").after(ms).edit("a.ts").after(300*ms).print("pass").holds(reaction, "")
}

func TestAnEditThatIsNoticedLateIsPlacedByItsTime(t *testing.T) {
	s := atRest(t)
	edited := s.now
	s.after(250 * ms).cycle().Edit(Edit{Path: "a.ts", At: edited})
	s.holds(0, "")
}

func TestAnIgnoredEditIsNamedUntilTheNextCycle(t *testing.T) {
	s := atRest(t).edit("README.md")
	if s.holds(Patience, "README.md").Missed {
		t.Error("a cycle is expected")
	}
	s.after(Patience).PassOver()
	if e, _ := s.PassedOver(); e.Path != "README.md" {
		t.Errorf("it passed over %q", e.Path)
	}
	s.holds(0, "")
	if e, found := s.after(time.Second).edit("a.ts").after(250 * ms).cycle().PassedOver(); found {
		t.Errorf("after a cycle it still names %q", e.Path)
	}
}

func TestAFileThatHasSetItOffIsNeverPassedOver(t *testing.T) {
	s := atRest(t)
	sum := uint64(s.now.UnixNano())
	s.edit("a.ts").after(250 * ms).cycle().after(time.Minute).Edit(Edit{Path: "a.ts", At: s.now, Sum: sum})
	s.holds(Patience, "a.ts") // a tool may see that the text is the same
	s.after(time.Minute).edit("a.ts").PassOver()
	if !s.holds(LongPatience, "a.ts").Missed {
		t.Error("no cycle is expected")
	}
}

func TestProseMustSetItOffTwiceInARow(t *testing.T) {
	s := atRest(t).edit("README.md").after(250 * ms).cycle().after(time.Minute).edit("README.md")
	s.holds(Patience, "README.md")
	s.after(Patience).PassOver()
	s.edit("README.md").after(250*ms).cycle().after(time.Minute).edit("README.md").holds(Patience, "README.md")
	s.after(250*ms).cycle().after(time.Minute).edit("README.md").holds(LongPatience, "README.md")
}

func TestItLearnsWhatTheToolWrites(t *testing.T) {
	for path, waits := range map[string][]time.Duration{
		"dist/a.js": {reaction, 0, 0},
		"a.js":      {Patience, Patience, 0},
		"build.log": {0, 0, 0},
	} {
		s := atRest(t)
		for i, want := range waits {
			s.edit("a.ts").after(250 * ms).print("begin").after(100 * ms).edit(path).after(100 * ms).print("pass")
			if got := s.Doubt().Until.Sub(s.now); got != want {
				t.Errorf("%s holds back verdict %d for %v, want %v", path, i+1, got, want)
			}
			s.after(time.Minute).PassOver()
			if e, found := s.PassedOver(); found {
				t.Errorf("%s is named as an edit", e.Path)
			}
		}
		if s.edit(path); !IsRecord(path) {
			s.holds(Patience, path) // the tool writes nothing while it is at rest
		}
	}
}

func TestAFileThatWasEditedAtRestIsNeverTheToolsOwn(t *testing.T) {
	s := atRest(t).edit("notes.js").after(time.Minute)
	for range 5 {
		s.edit("a.ts").after(250*ms).print("begin").after(100*ms).edit("notes.js").after(100*ms).print("pass").holds(Patience, "notes.js")
		s.after(time.Minute).PassOver()
		if e, _ := s.PassedOver(); e.Path != "notes.js" {
			t.Errorf("it passed over %q", e.Path)
		}
	}
}

func TestACycleWithNoStartLineIsPlacedByItsLength(t *testing.T) {
	s := newStage(t, Named("webpack")).after(time.Second).print("compiled successfully in 900 ms").after(time.Minute)
	s.edit("a.js").after(time.Second).edit("b.js").after(time.Second).print("compiled successfully in 1900 ms")
	if doubt := s.Doubt(); doubt.Edit.Path != "b.js" {
		t.Errorf("the verdict is held because of %q", doubt.Edit.Path)
	}
	s.after(time.Second).print("compiled successfully in 900 ms").holds(reaction, "")
}

func TestAScriptWithNoExtensionIsNoProse(t *testing.T) {
	for path, wait := range map[string]time.Duration{"bin/serve": LongPatience, "LICENSE": Patience} {
		atRest(t).edit(path).after(250*ms).cycle().after(time.Minute).edit(path).holds(wait, path)
	}
}
