package addon

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// Policy says which add-ons an upgrade moves.
type Policy string

// The policies.
const (
	Required Policy = ""        // those that the target does not support, and kube-proxy
	Defaults Policy = "default" // every one, to the target's default version
	None     Policy = "none"
)

// IsValid reports whether a flag or a file has named a policy.
func (p Policy) IsValid() bool { return p == Required || p == Defaults || p == None }

// When is an update's place in a cluster's upgrade.
type When string

// The places, in their order.
const (
	BeforeControlPlane When = "before-control-plane"
	AfterControlPlane  When = "after-control-plane"
	AfterPools         When = "after-pools"
)

var places = []When{BeforeControlPlane, AfterControlPlane, AfterPools}

// Words is the place in a sentence.
func (w When) Words() string {
	return map[When]string{
		BeforeControlPlane: "before the control plane", AfterControlPlane: "after the control plane", AfterPools: "after the pools",
	}[w]
}

// Update is one request to move an add-on.
type Update struct {
	Name string  `json:"name"`
	From Version `json:"from"`
	To   Version `json:"to"`
	When When    `json:"when"`
	// For is the minor version of Kubernetes that it prepares or follows.
	For model.Version `json:"for"`
}

// Target is what the update asks of the cluster.
func (u Update) Target() model.Target {
	return model.Target{Addon: u.Name, AddonVersion: string(u.To), Rollback: u.To.Compare(u.From) < 0}
}

// Done completes "the add-on is …" before its new version.
func (u Update) Done() string {
	if u.Target().Rollback {
		return "rolled back to"
	}
	return "updated to"
}

// Plan returns the updates that take a cluster's add-ons from one version of Kubernetes to another, in their order.
// An add-on that has no way there gets none.
func Plan(addons []Addon, from, to model.Version, policy Policy) (updates []Update) {
	if policy == None || !from.Valid() || !to.Valid() || from.MinorsBehind(to) < 0 {
		return nil
	}
	for {
		next := from.PlusMinors(min(from.MinorsBehind(to), 1))
		var ofMove []Update
		for _, one := range addons {
			ofMove = append(ofMove, one.plan(from, next, policy)...)
		}
		slices.SortStableFunc(ofMove, func(a, b Update) int { return slices.Index(places, a.When) - slices.Index(places, b.When) })
		updates = append(updates, ofMove...)
		if next.MinorsBehind(to) == 0 {
			return updates
		}
		addons, from = After(addons, ofMove), next
	}
}

// After returns the add-ons as some updates leave them.
func After(addons []Addon, updates []Update) []Addon {
	addons = slices.Clone(addons)
	for _, update := range updates {
		for i := range addons {
			if addons[i].Name == update.Name {
				addons[i].Version = update.To
			}
		}
	}
	return addons
}

// plan is for one move of the control plane, or for none if from is on that minor version already.
func (a Addon) plan(from, to model.Version, policy Policy) []Update {
	_, isKnown := a.Release(a.Version)
	if !isKnown || !a.CanUpdate {
		return nil
	}
	var updates []Update
	if a.Lacks(to) {
		updates = a.makeSupported(from, to)
		if updates == nil {
			return nil
		}
		a.Version = updates[len(updates)-1].To
	}
	trailsKubernetes := a.Name == KubeProxy && model.Version(a.Version).MinorsBehind(to) > 0
	if wanted := a.Default(to); (policy == Defaults || trailsKubernetes) && wanted.Compare(a.Version) > 0 {
		updates = append(updates, a.path(wanted, AfterPools, to, a.supporting(to))...)
	}
	return updates
}

// makeSupported prefers a version that suits both minors, which can go first and keeps a rollback open.
func (a Addon) makeSupported(from, to model.Version) []Update {
	if from.MinorsBehind(to) > 0 {
		both := a.supporting(from, to)
		if updates := a.path(a.choose(both, to), BeforeControlPlane, to, a.supporting(from)); updates != nil {
			return updates
		}
	}
	return a.path(a.choose(a.supporting(to), to), AfterControlPlane, to, a.supporting(to))
}

// supporting returns the versions that run on all of some versions of Kubernetes.
func (a Addon) supporting(kubernetes ...model.Version) (versions []Version) {
	for _, release := range a.Releases {
		fails := func(version model.Version) bool {
			leadsAPIServer := a.Name == KubeProxy && model.Version(release.Version).MinorsBehind(version) < 0
			return leadsAPIServer || !release.Supports(version)
		}
		if !slices.ContainsFunc(kubernetes, fails) {
			versions = append(versions, release.Version)
		}
	}
	return versions
}

// choose takes, of the newer candidates, the one that is nearest to the default, and beyond it only if it must.
func (a Addon) choose(candidates []Version, kubernetes model.Version) (chosen Version) {
	for _, version := range candidates {
		isNewer := version.Compare(a.Version) > 0
		if isNewer && (chosen == "" || version.Compare(a.Default(kubernetes)) <= 0) {
			chosen = version
		}
	}
	return chosen
}

// path returns the updates that reach a version, up or down, or nil if a minor version on the way is not among stops.
func (a Addon) path(to Version, when When, kubernetes model.Version, stops []Version) (updates []Update) {
	if to == "" {
		return nil
	}
	for at := a.Version; at != to; {
		next := to
		if distance := at.minorsBehind(to); a.StepsByMinor && (distance > 1 || distance < -1) {
			next = newestOfMinor(stops, at, cmp.Compare(distance, 0))
		}
		if next == "" {
			return nil
		}
		updates = append(updates, Update{Name: a.Name, From: at, To: next, When: when, For: kubernetes.Minor()})
		at = next
	}
	return updates
}

func newestOfMinor(versions []Version, beside Version, offset int) (newest Version) {
	for _, version := range versions {
		if beside.minorsBehind(version) == offset {
			newest = version
		}
	}
	return newest
}

// PlanRollback returns the updates that undo those of an upgrade, and that make the other add-ons fit a control plane which
// goes back from one version to another. They come after the pools. One to a version that does not run on the newer control
// plane waits for that to go back.
func PlanRollback(addons []Addon, made []Update, from, to model.Version) []Update {
	var early, late []Update
	for _, one := range addons {
		first := one.Version
		if i := slices.IndexFunc(made, func(update Update) bool { return update.Name == one.Name }); i >= 0 {
			first = made[i].From
		}
		if !one.CanUpdate || first.Compare(one.Version) > 0 {
			continue
		}
		onBoth := one.path(one.nearest(one.supporting(from, to), first), AfterPools, to, one.supporting(from))
		early = append(early, onBoth...)
		one = After([]Addon{one}, onBoth)[0]
		if slices.Contains(one.supporting(to), first) && first.Compare(one.Version) < 0 {
			late = append(late, one.path(first, AfterControlPlane, to, one.supporting(to))...)
		}
	}
	return append(early, late...)
}

// nearest is where an add-on goes before its control plane: to wanted if that is among the candidates, and else no further down
// than it must.
func (a Addon) nearest(candidates []Version, wanted Version) (chosen Version) {
	for _, version := range candidates {
		if chosen != wanted && version.Compare(a.Version) <= 0 {
			chosen = version
		}
	}
	return chosen
}

// Change is what a plan does to one add-on.
type Change struct {
	Name    string  `json:"name"`
	Version Version `json:"version"`
	// Updates is empty for an add-on that stays.
	Updates []Update `json:"updates"`
}

// Changes lists every add-on with its updates.
func Changes(addons []Addon, updates []Update) (changes []Change) {
	for _, one := range addons {
		own := slices.DeleteFunc(append([]Update{}, updates...), func(update Update) bool { return update.Name != one.Name })
		changes = append(changes, Change{Name: one.Name, Version: one.Version, Updates: own})
	}
	return changes
}

func (c Change) String() string {
	if len(c.Updates) == 0 {
		return fmt.Sprintf("%s stays on %s", c.Name, c.Version)
	}
	text := c.Name + " " + string(c.Version)
	for i, update := range c.Updates {
		text += " → " + string(update.To)
		if i == len(c.Updates)-1 || c.Updates[i+1].When != update.When {
			text += " " + update.When.Words()
		}
	}
	return text
}
