// Package termquiet keeps Bubble Tea's init from asking the terminal for its
// background colour, which costs five seconds where nothing answers.
//
// It hides TERM while packages initialise. It must import only os: that makes
// it ready before os/signal, which Bubble Tea has to wait for.
package termquiet

import "os"

var realTerm, hadTerm = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore gives TERM back. It is the first call in main.
func Restore() {
	if !hadTerm {
		_ = os.Unsetenv("TERM")
		return
	}
	_ = os.Setenv("TERM", realTerm)
}
