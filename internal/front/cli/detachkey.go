package cli

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// detachKey is the character that, with Ctrl, leaves a terminal.
type detachKey byte

func detachKeyFlag(cmd *cobra.Command) *detachKey {
	key := detachKey(']')
	flag := parsed(&key, parseDetachKey)
	flag.text = "C-]"
	cmd.Flags().Var(flag, "detach-key", "leave the terminal at `KEY`, such as C-q")
	return &key
}

func parseDetachKey(text string) (detachKey, error) {
	for _, prefix := range []string{"c-", "ctrl-", "ctrl+", "^"} {
		// Not C-i, C-j, C-m or C-[, which are Tab, Enter and Escape.
		if key, ok := strings.CutPrefix(strings.ToLower(text), prefix); ok && len(key) == 1 && strings.Contains(`abcdefgklnopqrstuvwxyz\]^_`, key) {
			return detachKey(key[0]), nil
		}
	}
	return 0, errors.New(`write a control key that types nothing else, such as C-q or C-]`)
}

// cut returns what was typed before the key, and whether the key was there. A
// program may have asked the terminal to report keys in the form of kitty or of
// xterm's modifyOtherKeys, and the person must still be able to leave.
func (k detachKey) cut(typed []byte) (before []byte, found bool) {
	// The modifiers are 1, plus 4 for Ctrl, plus 64 and 128 for Caps and Num Lock.
	forms := [][]byte{{byte(k) & 0x1f}, fmt.Appendf(nil, "\x1b[27;5;%d~", k)}
	for _, modifiers := range []int{5, 69, 133, 197} {
		forms = append(forms, fmt.Appendf(nil, "\x1b[%d;%du", k, modifiers))
	}
	for _, form := range forms {
		if head, _, ok := bytes.Cut(typed, form); ok {
			typed, found = head, true
		}
	}
	return typed, found
}
