package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/upgrade"
)

var addons = []scenario{
	{name: "add-ons move in their order, keep their settings, and go back", test: addonsMoveAndGoBack, spec: upToDate},
	{name: "add-ons move to their defaults", test: addonsMoveToDefaults, spec: upToDate},
	{name: "add-ons are only reported", test: addonsAreOnlyReported, spec: upToDate},
	{name: "an add-on that fails keeps the control plane where it is", test: addonFails, spec: upToDate},
	{name: "an add-on that is not healthy is no success", test: addonStaysUnhealthy, spec: upToDate},
	{name: "add-ons that may not be read are not checked", test: addonsAreDenied, spec: upToDate},
}

func (t *trial) installAddons() {
	install := t.Account.Traits.InstallAddons
	if install == nil {
		t.T.Skip("poolguard updates no add-on on this cloud")
	}
	t.World.Do(func() { install(t.Cluster) })
}

// addonsNow leaves out what only an update has.
func (t *trial) addonsNow() (now []sim.Addon) {
	t.World.Do(func() {
		for _, one := range t.Cluster.Addons {
			now = append(now, *one)
			now[len(now)-1].Operation = nil
		}
	})
	return now
}

// written names what has been written to since a number of writes, in order and without repeats.
func (t *trial) written(since int) string {
	return strings.Join(slices.Compact(sim.Map(t.World.Ledger(sim.Client)[since:], sim.Entry.Subject)), " ")
}

func checkOf(plan *upgrade.Plan, id model.CheckID) model.Check {
	return plan.Checks[slices.IndexFunc(plan.Checks, func(check model.Check) bool { return check.ID == id })]
}

func addonsMoveAndGoBack(t *trial) {
	t.installAddons()
	t.World.Do(func() { t.Cluster.Addon("vpc-cni").Version = "v1.18.6-eksbuild.1" })
	before := t.addonsNow()
	plan, _, err := t.execute(t.context(), t.clusterUpgrade())
	t.Must(err)
	equal(t, "the plan", fmt.Sprint(plan.Addons), "[coredns stays on v1.12.1-eksbuild.2 "+
		"kube-proxy v1.33.5-eksbuild.2 → v1.34.1-eksbuild.2 after the pools "+
		"vpc-cni v1.18.6-eksbuild.1 → v1.19.2-eksbuild.24 → v1.20.4-eksbuild.2 before the control plane]")
	equal(t, "the order", t.written(0), "vpc-cni prod more workers kube-proxy")

	writes := t.Writes()
	t.Must(t.run(t.ofCluster(upgrade.ActionRollback)))
	equal(t, "the order back", t.written(writes), "workers more kube-proxy prod vpc-cni")
	equal(t, "the add-ons", fmt.Sprint(t.addonsNow()), fmt.Sprint(before))
}

func addonsMoveToDefaults(t *trial) {
	t.installAddons()
	t.Must(t.run(t.clusterUpgrade()))
	writes, request := t.Writes(), t.clusterUpgrade()
	request.Addons = addon.Defaults
	t.Must(t.run(request))
	equal(t, "what is left to move", t.written(writes), "coredns")

	t.Must(t.run(t.ofCluster(upgrade.ActionRollback)))
	equal(t, "the control plane", t.Truth().ClusterVersion, t.To)
	equal(t, "coredns", t.addonsNow()[1].Version, "v1.12.1-eksbuild.2")
}

func addonsAreOnlyReported(t *trial) {
	t.installAddons()
	request := t.clusterUpgrade()
	request.Addons = addon.None
	plan, _, err := t.execute(t.context(), request)
	t.Must(err)
	equal(t, "the check", checkOf(plan, model.CheckAddons).Status, model.CheckWarning)
	t.WantWords(checkOf(plan, model.CheckAddons).Message, "vpc-cni")
	equal(t, "the order", t.written(0), "prod more workers")
}

func addonFails(t *trial) {
	t.installAddons()
	t.World.Do(func() { t.Cluster.Addon("vpc-cni").FailsNext = "an admission webhook denied it" })
	t.WantWords(fmt.Sprint(t.run(t.clusterUpgrade())), "add-on vpc-cni", "an admission webhook denied it")
	equal(t, "the writes", t.Writes(), 1)
	t.journal = store.NewDisk(t.T.TempDir())
	t.Must(t.run(t.ofCluster(upgrade.ActionResume)))
	equal(t, "the order", t.written(0), "vpc-cni prod more workers kube-proxy")
}

func addonStaysUnhealthy(t *trial) {
	t.installAddons()
	t.World.Do(func() { t.Cluster.Addon("vpc-cni").Unhealthy = "no pod is ready" })
	request := t.clusterUpgrade()
	t.WantWords(fmt.Sprint(t.run(request)), "preflight failed", "no pod is ready")
	request.Accept = []model.CheckID{model.CheckAddons}
	t.WantWords(fmt.Sprint(t.run(request)), "not healthy after", "no pod is ready")
	equal(t, "the order", t.written(0), "vpc-cni")
}

func addonsAreDenied(t *trial) {
	t.installAddons()
	t.Refuse("ListAddons", http.StatusServiceUnavailable)
	equal(t, "an outage stops it unsent", t.run(t.clusterUpgrade()) != nil && t.Writes() == 0, true)
	t.Refuse("ListAddons", http.StatusForbidden)
	plan, _, err := t.execute(t.context(), t.clusterUpgrade())
	t.Must(err)
	equal(t, "the check", checkOf(plan, model.CheckAddons).Status, model.CheckNotChecked)
}
