package capacity

import (
	"os"
	"runtime"
)

// Read returns the machine as it is now.
func Read() Reading { return readLinux(os.DirFS("/"), runtime.NumCPU()) }
