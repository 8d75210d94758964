package conformance

import (
	"net/http"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

var lifecycles = []scenario{
	{name: "a lifecycle names the next version, and a date only where the cloud has one", test: lifecycleIsRead},
	{name: "a lifecycle that cannot be read is not known", test: lifecycleIsNeverGuessed},
}

func lifecycleIsRead(t *trial) {
	want := map[model.Cloud]struct {
		hasDate   bool
		automatic model.AutoUpgrade
	}{
		"eks": {true, model.AutoUpgradeEndOfSupport}, "gke": {true, model.AutoUpgradeOn},
		"aks": {false, model.AutoUpgradeEndOfSupport}, "ibm": {true, ""},
	}[t.Source.Cloud]
	cloud, tells := t.Client.Writer.(clouds.Lifecycles)
	if !tells {
		t.T.Skip("this cloud tells no lifecycle")
	}
	lifecycle, err := cloud.Lifecycle(t.context(), t.Listed().Cluster)
	t.Must(err)
	equal(t, "the next version", lifecycle.NextText(), t.Next.Short())
	equal(t, "auto-upgrade", lifecycle.AutoUpgrade, want.automatic)
	var end time.Time
	if want.hasDate {
		end = t.Account.EndOfSupport(t.Cluster.Version)
	}
	equal(t, "the end of support", lifecycle.EndOfSupport.UTC(), end)
}

func lifecycleIsNeverGuessed(t *trial) {
	cluster := t.Listed().Cluster
	t.Reopen()
	cloud, tells := t.Client.Writer.(clouds.Lifecycles)
	if !tells {
		t.T.Skip("this cloud tells no lifecycle")
	}
	t.Account.SetHook(func(sim.Request) sim.Fault { return sim.Fault{Status: http.StatusForbidden} })
	lifecycle, err := cloud.Lifecycle(t.context(), cluster)
	equal(t, "it failed", err != nil, true)
	equal(t, "what is known", lifecycle, model.Lifecycle{})
}
