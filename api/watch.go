package api

// Verdict is how a watcher's cycle, which is one rebuild or test pass, came out.
type Verdict string

// The verdicts.
const (
	VerdictPass Verdict = "pass"
	VerdictFail Verdict = "fail"
	// VerdictUnknown says that no finished cycle is known to have judged the files as they are.
	VerdictUnknown Verdict = "unknown"
)

// And returns the verdict on two things together: a failure of either decides it, and a pass takes both.
// The empty verdict is that on nothing.
func (v Verdict) And(other Verdict) Verdict {
	if v == "" || other == VerdictFail || v == VerdictPass && other != "" {
		return other
	}
	return v
}

// WokeSettled says that a watcher has finished with the last change to the workspace's files.
const WokeSettled Woke = "settled"

// EventVerdict says that a watcher has begun to fail, or passes again.
const EventVerdict EventType = "verdict"

// Watching is the state of a process whose run has ended, and that runs again when a file in its Watch changes.
const Watching State = "watching"

// StatusWatching is the status of a process in the state [Watching].
const StatusWatching ProcessStatus = "watching"

// ReasonBuild says that a run could not begin, since its Build failed.
const ReasonBuild Reason = "build"
