package session

import (
	"os"
	"runtime/debug"
)

// SpendMemoryOnSpeed is for a command that reads every pod once and ends. Nearly all that it allocates is garbage at once,
// so Go's default would collect a small heap hundreds of times.
func SpendMemoryOnSpeed() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(220 << 20) // with the program's own pages, that stays under 300 MiB
}
