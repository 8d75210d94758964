//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// killPoint is just before, or just after, the nth write that a killer counts.
type killPoint struct {
	nth   int
	after bool
}

func killPoints(writes int) (points []killPoint) {
	for nth := 1; nth <= writes; nth++ {
		points = append(points, killPoint{nth: nth}, killPoint{nth: nth, after: true})
	}
	return points
}

func (p killPoint) String() string {
	if p.after {
		return fmt.Sprint("after write ", p.nth)
	}
	return fmt.Sprint("before write ", p.nth)
}

// killer sends SIGKILL to one command at its point. With the zero point it only counts.
type killer struct {
	point           killPoint
	command         *exec.Cmd
	writes          atomic.Int32
	started, exited chan struct{}
}

func newKiller(point killPoint) *killer {
	return &killer{point: point, started: make(chan struct{}), exited: make(chan struct{})}
}

// atWrite is the fate of one counted write. The process is gone before it gets any answer.
func (k *killer) atWrite() sim.Fault {
	if int(k.writes.Add(1)) != k.point.nth {
		return sim.Fault{}
	}
	kill := func() {
		<-k.started
		_ = k.command.Process.Kill()
		<-k.exited
	}
	if k.point.after {
		return sim.Fault{After: kill}
	}
	return sim.Fault{Before: kill, Status: http.StatusServiceUnavailable}
}

// run returns how many writes the command got to. Unless it was killed, it must have worked.
func (k *killer) run(t *testing.T, command *exec.Cmd, poolWrites int, records bool) (writes int) {
	t.Helper()
	var output bytes.Buffer
	k.command, command.Stdout, command.Stderr = command, &output, &output
	must(t, command.Start())
	close(k.started)
	err := command.Wait()
	close(k.exited)
	writes = int(k.writes.Swap(int32(k.point.nth))) // later commands count past the point
	if command.ProcessState.ExitCode() == -1 {
		return writes
	}
	// How often the record is saved depends on what each poll sees, so only its last writes may be missed.
	if err != nil || (k.point.nth > 0 && (!records || k.point.nth <= 3*poolWrites)) {
		t.Fatalf("the upgrade ended after %d writes: %v\n%s", writes, err, &output)
	}
	return writes
}

func mustSay(t *testing.T, command *exec.Cmd, code int, words ...string) {
	t.Helper()
	output, err := command.CombinedOutput()
	isMissing := func(word string) bool { return !bytes.Contains(output, []byte(word)) }
	if command.ProcessState.ExitCode() != code || slices.ContainsFunc(words, isMissing) {
		t.Fatalf("%v: got %v, want exit code %d and %q in:\n%s", command.Args[1:], err, code, words, output)
	}
}

// sideBySide runs so many plays at a time. They mostly wait.
func sideBySide(plays []func(), most int) {
	var all errgroup.Group
	all.SetLimit(most)
	for _, play := range plays {
		all.Go(func() error {
			play()
			return nil
		})
	}
	_ = all.Wait()
}

func writesOf(world *sim.World, pool *sim.Pool) []sim.Entry {
	return slices.DeleteFunc(world.Ledger(sim.Client), func(e sim.Entry) bool { return e.Pool != pool })
}

// wantWholeUpgrade checks the end, and that the pool kept its size up to the write that gave it back.
func wantWholeUpgrade(t *testing.T, world *sim.World, pool *sim.Pool, before sim.Snapshot, to model.Version, writes int) {
	t.Helper()
	sent := writesOf(world, pool)
	if len(sent) != writes {
		t.Fatalf("the pool took %d writes, want %d: %v", len(sent), writes, sent)
	}
	for _, change := range world.Ledger() {
		if change.Pool == pool && change.Shrank() && !change.At.After(sent[writes-1].At) {
			t.Errorf("%s (%s) took the pool from %v to %v", change.Call, change.By, change.Before.Zones, change.After.Zones)
		}
	}
	now := world.Snapshot(pool)
	if now.Bounds != before.Bounds || !maps.Equal(now.Settings, before.Settings) {
		t.Errorf("the pool ends with %s and %v, want %s and %v", now.Bounds, now.Settings, before.Bounds, before.Settings)
	}
	if slices.ContainsFunc(now.Versions, func(v model.Version) bool { return !v.Matches(to) }) {
		t.Errorf("its nodes run %v, want %s", now.Versions, to)
	}
}

// demoUpgrade is the upgrade of one pool of the demo fleet.
type demoUpgrade struct {
	account, cluster, pool string
	to                     model.Version
	// poolWrites is how many writes change the pool. With records set, those of the record and the Lease count too.
	poolWrites int
	records    bool
}

func (u demoUpgrade) counts(request sim.Request, toCloud bool) bool {
	ofPool := (toCloud && request.Call != "applyRBACAndGetKubeconfig") || strings.HasSuffix(request.Path, "/iks-ca-configmap")
	return request.Write && (ofPool || u.records)
}

// killAndResume returns how many writes the first process got to.
func (u demoUpgrade) killAndResume(t *testing.T, point killPoint) (writes int) {
	fleet := startFleet(t, demo.Options{Speed: 20})
	pool, ref := fleet.World.Pool(u.account, u.cluster, u.pool), u.account+"/"+u.cluster+"/"+u.pool
	before := fleet.World.Snapshot(pool)
	fleet.World.Do(func() { pool.DemandOnceWritten = model.Known(0) })
	upgrade := func() *exec.Cmd {
		args := []string{"upgrade", ref, "--to", string(u.to), "--accept", "terraform-downscale", "--yes", "--refresh", "100ms"}
		return poolguard(t, fleet.Env(), args...)
	}
	k := newKiller(point)
	for gate, toCloud := range map[*sim.Gate]bool{&pool.Cluster.Account.Gate: true, &pool.Cluster.Gate: false} {
		gate.SetHook(func(request sim.Request) sim.Fault {
			if u.counts(request, toCloud) {
				return k.atWrite()
			}
			return sim.Fault{}
		})
	}
	writes = k.run(t, upgrade(), u.poolWrites, u.records)

	resume := poolguard(t, fleet.Env(), "resume", ref, "--yes", "--refresh", "100ms")
	if u.records && point.nth == 1 { // taking the Lease comes before there is any record
		mustSay(t, resume, 1, "nothing to resume")
		resume = upgrade()
	}
	mustSay(t, resume, 0, ref)
	wantWholeUpgrade(t, fleet.World, pool, before, u.to, u.poolWrites)
	return writes
}

func TestAnUpgradeKilledAtAnyWriteIsResumed(t *testing.T) {
	t.Parallel()
	var plays []func()
	for _, u := range []demoUpgrade{
		{account: "ionos", cluster: "prod", pool: "workers-1", to: "1.24.9", poolWrites: 3, records: true},
		{account: "gke", cluster: "data", pool: "api", to: "1.33", poolWrites: 4},
		{account: "ibm", cluster: "bank", pool: "ledger", to: "1.33", poolWrites: 6},
	} {
		for _, point := range killPoints(u.killAndResume(t, killPoint{})) {
			plays = append(plays, func() { t.Run(u.account+" "+point.String(), func(t *testing.T) { u.killAndResume(t, point) }) })
		}
	}
	sideBySide(plays, 12)
}
