package conformance

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim/ibmsim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/progress"
)

var states = []scenario{
	{name: "a failed control plane upgrade is told, and can be sent again", test: failedControlPlane, spec: cloudtest.Spec{UpToDate: true}},
	{name: "a state that we do not know is quoted and is not ready", test: unknownStates},
	{name: "an error code that we do not know is quoted", test: unknownErrorCode},
	{name: "a worker that does not return stops the run", test: workerDoesNotReturn},
}

func failedControlPlane(t *trial) {
	t.needControlPlanes()
	upgrade := func() model.Cluster {
		t.Must(t.Send(cloudtest.UpgradeControlPlane(t.Next)))
		time.Sleep(time.Minute)
		cluster, err := t.Client.ReadCluster(t.context(), t.Known().Cluster)
		t.Must(err)
		return cluster
	}
	t.World.FailControlPlane(t.Cluster)
	failed := upgrade()
	equal(t, "the failure is told", failed.State == model.StateFailed || failed.FailedUpgrade.ID != "", true)
	recovered := upgrade()
	equal(t, "state", recovered.State, model.StateReady)
	equal(t, "failure", recovered.FailedUpgrade, model.FailedUpgrade{})
	equal(t, "version", t.Truth().ClusterVersion, t.Next)
}

// healthyState matches each cloud's word for a cluster, a pool or a machine that is well.
var healthyState = regexp.MustCompile(`"(ACTIVE|READY|RUNNING|Succeeded|Running|deployed)"|>InService<`)

func unknownStates(t *trial) {
	const word = "HOVERING"
	t.Known()
	spoiler := newSpoiler(t)
	for call, exchange := range spoiler.record(func() { t.Read() }) {
		for nth, at := range healthyState.FindAllIndex(exchange.Reply, -1) {
			spoiler.onceChanged(call, func(truth []byte) falseReply {
				at := healthyState.FindAllIndex(truth, -1)[nth]
				return falseReply{status: http.StatusOK, body: slices.Concat(truth[:at[0]+1], []byte(word), truth[at[1]-1:])}
			})
			pool := t.Read()
			field := call + " " + string(exchange.Reply[max(at[0]-20, 0):at[1]])
			t.WantWords(field+": "+pool.Unrecognized, word)
			equal(t, field+" keeps a restore waiting", pool.State.InFlight(), false)
			roll, err := t.Client.Progress(t.context(), pool, model.Target{Version: t.From})
			t.Must(err)
			equal(t, field+" counts as done", roll.Reached, false)
		}
	}
}

func unknownErrorCode(t *trial) {
	known := t.Known()
	t.Intercept(func(exchange *cloudtest.Exchange) {
		if exchange.Call != "token" {
			exchange.Status, exchange.Header = http.StatusBadRequest, http.Header{}
			exchange.Reply = fmt.Appendf(nil, t.Wire.ErrorFormat, "Sideways", "no")
		}
	})
	_, err := t.Client.ReadPool(t.context(), known)
	t.WantError(err, transport.Rejected, "no [Sideways]")
}

func workerDoesNotReturn(t *trial) {
	if t.Cluster.Kind != ibmsim.VPC {
		t.T.Skip("only this kind of cluster deletes a worker before it has its replacement")
	}
	t.refresh = time.Minute // the run waits two hours for the worker
	t.World.Answer(ibmsim.RebalancingOffIsOmitted, true)
	t.watch = func(progress.Event) { t.World.Do(func() { t.Pool.NoRefill = true }) }
	t.WantWords(fmt.Sprint(t.upgrade(upgrade.Request{})), "--accept worker-returns")
	equal(t, "size, when rebalancing went off after preflight", t.Truth().Desired(), t.before.Desired())
	err := t.run(upgrade.Request{Action: upgrade.ActionResume, Accept: []model.CheckID{model.CheckWorkerReturns}})
	t.WantWords(fmt.Sprint(err), "still a node short")
	equal(t, "size, once that was accepted", t.Truth().Desired(), t.before.Desired()-1)
}
