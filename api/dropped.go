package api

import "fmt"

// DroppedOutput is what a run wrote and the disk refused, as a full one does.
type DroppedOutput struct {
	// Bytes is 0 until the run has ended.
	Bytes int64 `json:"bytes"`
	// Cause is the system's reason, such as "no space left on device".
	Cause string `json:"cause"`
	// LastLine is the last line of the output, cleaned and masked, if that was dropped too.
	LastLine string `json:"last_line,omitempty"`
}

// String says in a sentence what was dropped and why, with the remedy.
func (d DroppedOutput) String() string {
	amount := "some of its output was"
	if d.Bytes > 0 {
		amount = fmt.Sprintf("%d bytes of its output were", d.Bytes)
	}
	text := fmt.Sprintf("%s dropped, since the disk with tend's logs refused more (%s); free some room, as tend prune does", amount, d.Cause)
	if d.LastLine != "" {
		text += fmt.Sprintf("; its last line was %q", d.LastLine)
	}
	return text
}
