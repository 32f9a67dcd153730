package project

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// claimLife is how long a project that nobody starts keeps its ports.
const claimLife = 30 * 24 * time.Hour

// Claim is a range that belongs to one project folder of one workspace.
type Claim struct {
	Workspace string `json:"workspace"`
	// File is the project file that was last started, and EnvFiles what replaced its own.
	File     string   `json:"file"`
	EnvFiles []string `json:"env_files,omitempty"`
	// Default says that File was the folder's default, which a newer file may be by now.
	Default bool `json:"default,omitempty"`
	Range
	// Slots names the process of each port of the range.
	Slots []string `json:"slots,omitempty"`
	// Asked is the first PORT that the project asked for. The claim is made afresh if that changes.
	Asked int       `json:"asked"`
	Used  time.Time `json:"used"`
	// Began is when a start last found none of the project's processes live.
	Began time.Time `json:"began,omitzero"`
	// Untold is the note of a move that was made ahead of a start, for that start to give.
	Untold string `json:"untold,omitempty"`
	// Live is set while one of the project's processes is.
	Live bool `json:"-"`
}

// Key is the same for every project file of a folder, since they share their processes' names.
func (c Claim) Key() string { return c.Workspace + "\n" + filepath.Dir(c.File) }

// lapsed reports whether the project is gone, or has long been out of use.
func (c Claim) lapsed(now time.Time) bool {
	if c.Live {
		return false
	}
	_, err := os.Stat(c.File)
	return os.IsNotExist(err) || now.Sub(c.Used) > claimLife
}

// Grant is the answer to a claim.
type Grant struct {
	Claim Claim
	// Ended are the claims of other projects that no longer hold.
	Ended []Claim
	Notes []string
	// Moved is the note that the range is not the one asked for, if there is one.
	Moved string
	// Busy is the port in the notes that another program listens on, if any.
	Busy int
}

// Settle gives a project its ports: the range that it had, else the one that it
// asks for, else the next that no other project has and no program listens on.
// A forced base is taken from any project that is not running.
func Settle(want Claim, forced int, claims []Claim, listening []int) (Grant, error) {
	grant := Grant{Claim: want}
	asked := Range{want.Asked, want.Count}
	var had *Claim
	var others []Claim
	for _, claim := range claims {
		switch {
		case claim.Key() == want.Key():
			had = &claim
		case claim.lapsed(want.Used), !claim.Live && forced != 0 && claim.overlaps(Range{forced, want.Count}):
			grant.Ended = append(grant.Ended, claim)
		default:
			others = append(others, claim)
		}
	}
	holder := func(r Range) string {
		if i := slices.IndexFunc(others, func(c Claim) bool { return c.overlaps(r) }); i >= 0 {
			return filepath.Dir(others[i].File)
		}
		return ""
	}
	obstacle := func(r Range) string {
		if dir := holder(r); dir != "" {
			return fmt.Sprintf("%s has the ports from %d", dir, r.Base)
		}
		if port := r.firstOf(listening); port != 0 {
			return fmt.Sprintf("another program listens on %d", port)
		}
		return ""
	}

	var err error
	switch {
	case forced != 0:
		grant.Claim.Base = forced
		if dir := holder(grant.Claim.Range); dir != "" {
			return grant, fmt.Errorf("%s is running on the ports from %d; stop it, or pick another --port", dir, forced)
		}
	// Two callers may differ in their own PORT. What is running must not be split over two ranges.
	case had != nil && (had.Live || had.Asked == want.Asked) && holder(Range{had.Base, want.Count}) == "":
		grant.Claim.Base, grant.Claim.Asked = had.Base, had.Asked
		if !had.Live {
			if port := grant.Claim.firstOf(listening); port != 0 {
				grant.Busy = port
				grant.Notes = append(grant.Notes, fmt.Sprintf("another program listens on port %d, which is this project's; stop it, or move with --port", port))
			}
		}
	default:
		grant.Claim.Range = asked
		if why := obstacle(asked); why != "" {
			grant.Claim.Range, err = asked.move(func(r Range) bool { return obstacle(r) == "" })
			grant.Moved = fmt.Sprintf("PORT begins at %d from now on, since %s; tend up --port %d moves it back", grant.Claim.Base, why, asked.Base)
			if grant.Notes = append(grant.Notes, grant.Moved); holder(asked) == "" {
				grant.Busy = asked.firstOf(listening)
			}
		}
	}
	if err == nil && !grant.Claim.fits() {
		err = fmt.Errorf("PORT %d leaves no room for %d processes, %d apart; pick one from 1 to %d", grant.Claim.Base, want.Count, portStep, maxPort-(want.Count-1)*portStep)
	}
	return grant, err
}
