// Poolguard shows Kubernetes node pools across clouds, and upgrades them
// without losing capacity.
package main

import (
	"os"

	"github.com/poolguard/poolguard/internal/cli"
	"github.com/poolguard/poolguard/internal/termquiet"
	"github.com/poolguard/poolguard/ui"
)

func main() {
	termquiet.Restore()
	os.Exit(cli.Run(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}, ui.Run))
}
