//go:build !linux

package capacity

import "context"

// OnShortage does nothing here: only Linux is asked for such a notice.
func OnShortage(context.Context, func()) {}
