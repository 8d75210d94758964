package conformance

import (
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

var histories = []scenario{
	{name: "the cloud's history has a resize, and only the pool's own", test: historyHasAResize},
	{name: "the cloud's logs have a failed launch", test: logsHaveAFailedLaunch},
}

func historyHasAResize(t *trial) {
	cloud, remembers := t.Client.Writer.(clouds.Histories)
	if !remembers {
		t.T.Skip("this cloud has no history apart from its logs")
	}
	size := t.before.Desired()
	t.World.Do(func() {
		for _, cluster := range t.Account.Clusters {
			for _, pool := range cluster.Pools {
				pool.Remember(10*time.Minute, sim.SizeChange{By: sim.Foreign, From: size + 1, To: size})
			}
		}
	})
	log := cloud.History(t.context(), t.Read(), time.Now().Add(-time.Hour))
	t.Must(log.Err)
	if len(log.Activities) != 1 {
		t.T.Fatalf("got %+v", log.Activities)
	}
	equal(t, "the age of "+log.Activities[0].Message, time.Since(log.Activities[0].At).Round(time.Minute), 10*time.Minute)
	equal(t, "it failed", log.Activities[0].Failed, false)
}

func logsHaveAFailedLaunch(t *trial) {
	const cause = "there is no such machine in the zone"
	cloud, keepsLogs := t.Client.Writer.(clouds.ActivityLogs)
	if !keepsLogs {
		t.T.Skip("this cloud lists no launches")
	}
	t.World.SetStockOut(t.Pool, cause)
	var failed model.Activity
	for _, log := range cloud.ActivityLogs(t.context(), t.Read(), time.Now().Add(-time.Hour)) {
		t.Must(log.Err)
		for _, activity := range log.Activities {
			if activity.Failed && activity.Launch {
				failed = activity
			}
		}
	}
	equal(t, "the failed launch names its cause: "+failed.Message, strings.Contains(failed.Message, cause), true)
	equal(t, "it has its time", time.Since(failed.At) < time.Minute, true)
}
