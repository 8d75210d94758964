//go:build unix

package e2e

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolguard/poolguard/internal/kube/kubetest"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/sim"
)

// shiftChange is an upgrade whose first operator is killed, and a colleague with no journal.
type shiftChange struct {
	server *kubetest.Server
	world  *sim.World
	cloud  string
	// poolWrites is how many writes change the pool. With records set, those of the record and the Lease count too.
	poolWrites int
	records    bool
	pools      *atomic.Uint64
}

// play returns how many writes the first process got to.
func (s shiftChange) play(t *testing.T, point killPoint) (writes int) {
	pool := startPoolBeside(t, s.server, s.world, s.cloud, s.pools.Add(1))
	before := s.world.Snapshot(pool.Pool)
	operator := func(kubeconfig string) func(...string) *exec.Cmd {
		env := slices.Concat(pool.env, []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig})
		return func(args ...string) *exec.Cmd { return poolguard(t, env, append(args, pool.ref, "--yes")...) }
	}
	k, firstKubeconfig := newKiller(point), s.server.Kubeconfig
	if s.records {
		firstKubeconfig = hookedKubeconfig(t, s.server, k.atWrite)
	}
	first, second := operator(firstKubeconfig), operator(s.server.Kubeconfig)
	key := recordKey(t, poolguard(t, append(pool.env, "KUBECONFIG="+s.server.Kubeconfig), "status", "-o", "json"), pool.ref)
	pool.Cluster.Account.SetHook(func(request sim.Request) sim.Fault {
		if request.Write {
			return k.atWrite()
		}
		return sim.Fault{}
	})
	upgrade := []string{"upgrade", "--to", string(pool.to)}
	writes = k.run(t, first(upgrade...), s.poolWrites, s.records)

	for lapses := s.leaseEnd(t, key); time.Now().Before(lapses); lapses = s.leaseEnd(t, key) {
		// On a slow machine the term may end before the command does.
		output, _ := second("resume", "--dry-run").CombinedOutput()
		if time.Now().Before(lapses) && !strings.Contains(string(output), "holds its Lease") {
			t.Fatalf("a colleague was not refused:\n%s", output)
		}
		time.Sleep(time.Until(lapses))
	}
	switch shared := s.sharedRecord(t, key); {
	case !s.records && !shared.Open():
		t.Fatal("a write to the pool was sent, and the cluster has no open record")
	case shared == nil:
		mustSay(t, second("resume"), 1, "has no unfinished run")
		mustSay(t, second(upgrade...), 0, "restored to 2..6")
	case shared.Open():
		mustSay(t, second("resume"), 0, "comes from the cluster", "restored to 2..6")
	}
	mustSay(t, first("resume"), 0, "nothing to resume")
	wantWholeUpgrade(t, s.world, pool.Pool, before, pool.to, s.poolWrites)
	if traffic := pool.Cluster.Traffic(); traffic != (sim.Traffic{}) {
		t.Errorf("the simulated Kubernetes API was used: %+v", traffic)
	}
	return writes
}

func recordKey(t *testing.T, status *exec.Cmd, ref string) string {
	output, err := status.Output()
	must(t, err)
	pools, _, err := report.ReadFleet(bytes.NewReader(output))
	must(t, err)
	for _, pool := range pools {
		if pool.Ref == ref {
			return string(record.SubjectOf(pool).Key())
		}
	}
	t.Fatalf("%s is not in:\n%s", ref, output)
	return ""
}

// leaseEnd is zero where nobody holds the Lease.
func (s shiftChange) leaseEnd(t *testing.T, key string) time.Time {
	lease, err := s.server.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(t.Context(), key, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return time.Time{}
	}
	must(t, err)
	if *lease.Spec.HolderIdentity == "" {
		return time.Time{}
	}
	return lease.Spec.RenewTime.Add(store.LeaseLength)
}

func (s shiftChange) sharedRecord(t *testing.T, key string) *record.Record {
	stored, err := s.server.Client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(t.Context(), key, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(t, err)
	shared, err := record.Decode([]byte(stored.Data["record.json"]))
	must(t, err)
	return shared
}

func TestIntegrationAColleagueResumesAnUpgradeKilledAtAnyWrite(t *testing.T) {
	server, world, pools := kubetest.Start(t), sim.NewWorld(1, sim.DefaultPace().Faster(10)), new(atomic.Uint64)
	var plays []func()
	for _, s := range []shiftChange{
		{cloud: "ionos", poolWrites: 3, records: true},
		{cloud: "eks", poolWrites: 4},
		{cloud: "gke", poolWrites: 4},
		{cloud: "aks", poolWrites: 3},
	} {
		s.server, s.world, s.pools = server, world, pools
		writes := s.poolWrites
		if s.records {
			writes = s.play(t, killPoint{})
		}
		for _, point := range killPoints(writes) {
			plays = append(plays, func() { t.Run(s.cloud+" "+point.String(), func(t *testing.T) { s.play(t, point) }) })
		}
	}
	sideBySide(plays, 24)
}
