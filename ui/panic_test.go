package ui

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/transport"
)

const panicVariable = "POOLGUARD_TEST_PANIC"

// runUntilPanic is the child process: a dashboard whose SDK logs, and then
// panics deep inside a poll.
func runUntilPanic() int {
	fixture := cloudtest.New("ionos", cloudtest.Spec{Clusters: 2})
	network := fixture.Env.Base
	fixture.Env.Base = transport.Func(func(request *http.Request) (*http.Response, error) {
		log.Print("a library's noise")
		fmt.Fprint(os.Stderr, "a plugin's noise")
		if strings.HasSuffix(request.URL.Path, "/nodepools") {
			panic("deep in a poll")
		}
		return network.RoundTrip(request)
	})
	options := app.Options{Env: &fixture.Env, StateDir: os.Getenv(panicVariable), Kubeconfig: os.DevNull}
	opened, err := app.Open(config.Config{Sources: []config.Source{fixture.Source}}, options)
	if err == nil {
		_, err = Run(context.Background(), opened)
	}
	fmt.Fprintln(os.Stderr, err)
	return 1
}

func TestAPanicGivesTheTerminalBackAndNoLogReachesIt(t *testing.T) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = []string{panicVariable + "=" + t.TempDir(), "TERM=screen"}
	terminal, err := pty.StartWithSize(child, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		t.Skipf("skipped: no pty: %v", err)
	}
	defer terminal.Close()
	output, _ := io.ReadAll(terminal) // a pty ends in an error
	_ = child.Wait()
	during, after, left := strings.Cut(string(output), ansi.ResetModeAltScreenSaveCursor)
	tellsWhere := strings.Contains(after, "deep in a poll") && strings.Contains(after, "panic_test.go")
	if !left || strings.Contains(during, "noise") || !tellsWhere {
		t.Errorf("got %q", output)
	}
}
