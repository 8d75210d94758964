package scenes

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/capisim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

// These scenes run on the real controllers and on the simulator, with the same commands and the same expectations.

// stage is a pool, and what a scene can do to it beside running poolguard.
type stage struct {
	operator
	setDemand  func(nodes int)
	drift      func()
	breakClass func(why string)
}

func (s *scene) stage() stage {
	return stage{operator: s.operator, setDemand: s.setDemand, drift: s.drift, breakClass: s.breakClass}
}

// simulated serves a cluster of Cluster API with the one pool that add gives it.
func simulated(t *testing.T, kind string, add func(*sim.Cluster) *sim.Pool) stage {
	pace := sim.DefaultPace()
	pace.Boot, pace.Drain, pace.ScaleDown = 5*time.Second, 5*time.Second, time.Second
	world := sim.NewWorld(1, pace)
	account := capisim.New(world, "capi")
	cluster := account.AddCluster(sim.ClusterSpec{Name: "lab", Kind: kind, Version: "1.34.1"})
	pool := add(cluster)
	network := &sim.Loopback{}
	t.Cleanup(func() { _ = network.Close() })
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	o := newOperator(t, "capi/lab/"+pool.Name, kubeconfig, "{cloud: capi, contexts: [management]}")
	o.must(kubesim.Serve(network, account))
	o.must(os.WriteFile(kubeconfig, sim.Kubeconfig(cluster, account.Management), 0o600))
	return stage{
		operator:  o,
		setDemand: func(nodes int) { world.SetDemand(pool, nodes) },
		drift:     func() { world.Do(func() { pool.DriftTo("1.34.1") }) },
		breakClass: func(why string) {
			world.Do(func() { pool.EditNodePool(sim.Foreign, func(n *sim.NodePool) { n.ClassProblem = why }) })
		},
	}
}

func oldNodePool(size int, edit func(*sim.NodePool)) func(*sim.Cluster) *sim.Pool {
	return func(cluster *sim.Cluster) *sim.Pool {
		current := cluster.Version
		cluster.Version = "1.33.5"
		pool := cluster.AddNodePool("apps", size)
		cluster.Version = current
		edit(pool.NodePool)
		return pool
	}
}

func onBoth(t *testing.T, real, simulator func(*testing.T) stage, play func(stage)) {
	begin(t)
	for name, build := range map[string]func(*testing.T) stage{"real": real, "simulated": simulator} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(build(t))
		})
	}
}

func TestAnAbortedRollIsUpgradedAgainAtTheSameSize(t *testing.T) {
	onBoth(t, func(t *testing.T) stage {
		return machineDeployment{replicas: 3, bootTime: "15s"}.start(t, "aborted").stage()
	}, func(t *testing.T) stage {
		return simulated(t, "", func(c *sim.Cluster) *sim.Pool {
			return c.AddPool(sim.PoolSpec{Name: "web", Version: "1.33.5", Sizes: []int{3}})
		})
	}, func(s stage) {
		s.start(upgrade).says("replacing the nodes").stop(syscall.SIGINT)
		s.run("abort POOL --yes", 0, "is aborted")
		s.awaitStatus("^degraded, desired 3, .*live 4, ready 4")
		s.run(upgrade, 0, "is on 1.34.1")
		s.awaitStatus(`^ready, desired 3, bounds \?\.\.\?, live 3, ready 3$`)
	})
}

func TestADeferredPoolIsFrozenAndThawed(t *testing.T) {
	onBoth(t, func(t *testing.T) stage {
		s := classyCluster{entry: bounds(1, 6) + ", " + deferUpgrade}.start(t, "deferred")
		s.upgradeTopology()
		return s.stage()
	}, func(t *testing.T) stage {
		return simulated(t, capisim.Topology, func(c *sim.Cluster) *sim.Pool {
			return c.AddPool(sim.PoolSpec{Name: "web", Version: "1.33.5", Sizes: []int{3}, Min: 1, Max: 6})
		})
	}, func(s stage) {
		s.run("freeze POOL --yes", 0, "topology entry .*, and machinedeployments/", "frozen at 3 nodes")
		s.setDemand(1)
		s.awaitStatus(`^ready, desired 3, bounds 3\.\.3, live 3`)
		s.run("thaw POOL --yes", 0, "restored to 1..6")
		s.awaitStatus(`^ready, desired 1, bounds 1\.\.6, live 1`)
	})
}

func TestALimitThatStallsARunIsRaisedBesideIt(t *testing.T) {
	onBoth(t, func(t *testing.T) stage {
		s := nodePool{replicas: 2, spec: `limits: {nodes: "2"},`}.start(t, "no-room")
		s.awaitClaims(2)
		return s.stage()
	}, func(t *testing.T) stage {
		return simulated(t, "", oldNodePool(2, func(n *sim.NodePool) { n.Static, n.Limits = true, map[string]string{"nodes": "2"} }))
	}, func(s stage) {
		s.drift()
		s.awaitStatus("^upgrading, .*warning roll-stalled: .*its limit of 2 nodes leaves no room")
		s.run(upgrade, 1, "limit-reached")
		run := s.start(upgrade + " --accept limit-reached").says("no node has been replaced.*scale --max 3")
		s.run("scale POOL --max 1 --allow-shrink --yes", 1)
		s.colleague().run("scale POOL --max 3 --yes", 0, "a limit of 3 nodes")
		run.exits(0, "no node older than 1.34")
		s.awaitStatus(`^ready, desired 2, bounds \?\.\.3, live 2, ready 2$`)
	})
}

func TestDriftDoesNotHideAClassThatIsNotReady(t *testing.T) {
	onBoth(t, func(t *testing.T) stage {
		s := nodePool{}.start(t, "no-subnet")
		s.deploy(onePerNode("web", 2))
		s.awaitClaims(2)
		return s.stage()
	}, func(t *testing.T) stage {
		return simulated(t, "", oldNodePool(2, func(*sim.NodePool) {}))
	}, func(s stage) {
		s.breakClass("no usable subnet")
		s.drift()
		s.awaitStatus("^degraded, .*live 2, ready 2; error cannot-grow: .*not ready: no usable subnet; " +
			"warning roll-stalled.* 2 nodes as drifted")
		s.run(preflight, 1, "pool-unsettled.*no usable subnet")
	})
}
