//go:build unix

package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

const interrupt = "^C"

var clockTime = regexp.MustCompile(`^\d\d:\d\d:\d\d`)

// normalized leaves out of a line the time of day, and the width of columns.
func normalized(line string) string {
	return strings.Join(strings.Fields(clockTime.ReplaceAllString(line, "")), " ")
}

// wantLines runs a command, which must print the wanted lines in their order.
func wantLines(t *testing.T, command *exec.Cmd, wanted []string) {
	output, err := command.StdoutPipe()
	must(t, err)
	command.Stderr = command.Stdout
	must(t, command.Start())
	var all strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		all.WriteString(lines.Text() + "\n")
		if len(wanted) == 0 {
			continue
		}
		start, isCut := strings.CutSuffix(wanted[0], " ...")
		if got := normalized(lines.Text()); got == wanted[0] || (isCut && strings.HasPrefix(got, start)) {
			wanted = wanted[1:]
		}
		if len(wanted) > 0 && wanted[0] == interrupt {
			must(t, command.Process.Signal(os.Interrupt))
			wanted = wanted[1:]
		}
	}
	_ = command.Wait() // the lines say how it ended
	if len(wanted) > 0 {
		t.Fatalf("%v did not print %q:\n%s", command.Args[1:], wanted[0], &all)
	}
}

func TestTheTutorialShowsRealOutput(t *testing.T) {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 4})
	// The roll that the tutorial interrupts must not end first.
	pool := fleet.World.Pool("ionos", "prod", "workers-1")
	pool.Cluster.Account.SetHook(func(request sim.Request) sim.Fault {
		if request.Write && len(writesOf(fleet.World, pool)) == 1 {
			fleet.World.BlockDrains(pool, true)
		}
		return sim.Fault{}
	})
	transcript := "\n" + strings.Join(blocks(t, "../docs/tutorial.md", "console"), "")
	steps := strings.Split(transcript, "\n$ poolguard ")[1:]
	if len(steps) < 10 {
		t.Fatalf("the tutorial has only %d commands", len(steps))
	}
	for _, step := range steps {
		args, output, _ := strings.Cut(step, "\n")
		var wanted []string
		for line := range strings.Lines(output) {
			if normalized(line) != "..." {
				wanted = append(wanted, normalized(line))
			}
		}
		command := poolguard(t, fleet.Env(), append(strings.Fields(args), "--refresh", "200ms")...)
		command.Dir = filepath.Dir(fleet.ConfigPath)
		wantLines(t, command, wanted)
		fleet.World.BlockDrains(pool, false)
	}
}
