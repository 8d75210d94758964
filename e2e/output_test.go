//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// unattended is an upgrade whose terminal or reader goes away.
type unattended struct {
	fleet   *demo.Fleet
	pool    *sim.Pool
	before  sim.Snapshot
	command *exec.Cmd
}

func newUnattended(t *testing.T) unattended {
	t.Parallel()
	fleet := startFleet(t, demo.Options{Speed: 20})
	pool := fleet.World.Pool("gke", "data", "api")
	command := poolguard(t, fleet.Env(), "upgrade", "gke/data/api", "--to", "1.33", "--yes", "--refresh", "100ms", "-o", "json")
	return unattended{fleet: fleet, pool: pool, before: fleet.World.Snapshot(pool), command: command}
}

// atFirstWrite runs f just before the pool's first write is served.
func (u unattended) atFirstWrite(f func()) {
	once := sync.OnceFunc(f)
	u.pool.Cluster.Account.SetHook(func(request sim.Request) sim.Fault {
		if request.Write {
			return sim.Fault{Before: once}
		}
		return sim.Fault{}
	})
}

func (u unattended) isDone() bool {
	now := u.fleet.World.Snapshot(u.pool)
	return now.Bounds == u.before.Bounds && !slices.Contains(now.Versions, u.before.Versions[0])
}

func (u unattended) wantSuccess(t *testing.T) {
	t.Helper()
	if err := u.command.Wait(); err != nil || !u.isDone() {
		t.Fatalf("the command ended with %v, and the pool as %+v", err, u.fleet.World.Snapshot(u.pool))
	}
}

func TestARunUnderNohupSurvivesAHangUp(t *testing.T) {
	u := newUnattended(t)
	// This is what nohup does, without needing that program.
	u.command.Path, u.command.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh"}, u.command.Args...)
	started := make(chan struct{})
	u.atFirstWrite(func() {
		<-started
		_ = u.command.Process.Signal(syscall.SIGHUP)
	})
	must(t, u.command.Start())
	close(started)
	u.wantSuccess(t)
}

func TestARunSurvivesItsOutputBeingClosed(t *testing.T) {
	u := newUnattended(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	u.command.Stdout, u.command.Stderr = writer, writer
	u.atFirstWrite(func() { _ = reader.Close() })
	must(t, errors.Join(u.command.Start(), writer.Close()))
	u.wantSuccess(t)
}

func TestAReaderThatStopsReadingDoesNotHoldBackTheRestore(t *testing.T) {
	u := newUnattended(t)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	u.command.Stdout = writer
	// More than any pipe holds, so that every later line blocks.
	u.atFirstWrite(func() { go writer.Write(bytes.Repeat([]byte{'\n'}, 4<<20)) }) //nolint:errcheck // it ends when the pipe is closed
	must(t, u.command.Start())
	for deadline := time.Now().Add(waitTimeout); !u.isDone() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	if !u.isDone() {
		t.Error("the bounds were not restored while the output was blocked")
	}
	must(t, reader.Close())
	u.wantSuccess(t)
}
