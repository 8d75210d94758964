// Package rules matches declared pools to live ones and says what the next
// apply would do to them. It is pure.
package rules

import (
	"cmp"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// The Terraform rules.
const (
	CountResets        model.Rule = "count-resets"
	IgnoreIneffective  model.Rule = "ignore-ineffective"
	BoundsExcludeSize  model.Rule = "bounds-exclude-size"
	AutoscalingRemoved model.Rule = "autoscaling-removed"
	StartsEmpty        model.Rule = "starts-empty"
	PoolReplaced       model.Rule = "pool-replaced"
	ZonesRemoved       model.Rule = "zones-removed"
	VersionBehind      model.Rule = "version-behind"
	ApplyUndoesFreeze  model.Rule = "apply-undoes-freeze"
	WorkersAllAtOnce   model.Rule = "workers-all-at-once"
	CountSuppressed    model.Rule = "count-suppressed"
	BoundsDrift        model.Rule = "bounds-drift"
	Unresolved         model.Rule = "unresolved"
	NotChecked         model.Rule = "not-checked"
)

// Summaries says in one line what each rule reports.
var Summaries = map[model.Rule]string{
	CountResets:        "An apply sets the pool's size back to a fixed count",
	IgnoreIneffective:  "An entry of ignore_changes does not reach the count",
	BoundsExcludeSize:  "The bounds that an apply sends leave out the pool's size",
	AutoscalingRemoved: "An apply switches autoscaling off",
	StartsEmpty:        "The pool would be created with no nodes",
	PoolReplaced:       "An apply destroys the pool",
	ZonesRemoved:       "An apply takes zones, and their nodes, from the pool",
	VersionBehind:      "The configured version is older than the live one",
	ApplyUndoesFreeze:  "An apply puts a frozen pool's bounds back",
	WorkersAllAtOnce:   "An update replaces all workers at once",
	CountSuppressed:    "The count is harmless only while autoscaling stays on",
	BoundsDrift:        "An apply puts the configured bounds back",
	Unresolved:         "A value or a module that decides the verdict cannot be read",
	NotChecked:         "The pool belongs to a provider that is not checked",
}

// Fleet is the live pools that the declared ones are compared with.
type Fleet struct {
	Pools []model.Pool
	// Complete marks the clouds whose every source answered, so that a missing
	// pool really does not exist.
	Complete map[model.Cloud]bool
	// Addons has only the clusters whose add-ons have been read.
	Addons []LiveAddons
}

// Judgement is the verdict on every declared pool.
type Judgement struct {
	Examined []model.Examined
	// Findings are ordered worst first, then as they were declared.
	Findings []model.Finding
	Verdicts map[model.PoolID]model.Verdict
	// Untagged counts the groups of machines that nothing shows to be Kubernetes nodes.
	Untagged int
}

// Judge compares the declared pools with the fleet.
func Judge(declared []tfmodel.Declared, addons []tfmodel.PinnedAddon, gaps []tfmodel.Gap, fleet Fleet) Judgement {
	result := Judgement{Verdicts: map[model.PoolID]model.Verdict{}}
	matches := matchAll(declared, fleet.Pools)
	shared := fixedSizes(declared, matches)
	for i, found := range matches {
		d := &declared[i]
		if d.WholeCluster {
			result.addFindings(judgeWholeCluster(d, fleet))
			continue
		}
		if d.OnlyIfLive && found.pool == nil {
			result.Untagged++
			continue
		}
		s := newSubject(d, found, fleet.Complete[d.Cloud])
		s.fixedSize = shared[ignoreKey(d)]
		result.addFindings(s.judge())
		examined := model.Examined{
			Address: d.Address, Root: d.Root, Environment: d.Environment, Place: d.Place, Assumed: found.assumed, Evidence: d.Evidence,
		}
		if found.pool != nil {
			examined.Pool, examined.PoolID = found.pool.Ref, found.pool.ID
			verdict := result.Verdicts[found.pool.ID]
			verdict.DeclaredAt = cmp.Or(verdict.DeclaredAt, d.Place)
			verdict.Unchecked = cmp.Or(verdict.Unchecked, whyUnchecked(d))
			result.Verdicts[found.pool.ID] = verdict
		}
		result.Examined = append(result.Examined, examined)
	}
	result.addFindings(JudgeAddons(addons, fleet.Addons))
	for _, gap := range gaps {
		result.Findings = append(result.Findings, gapFinding(gap))
	}
	for _, verdict := range result.Verdicts {
		slices.SortStableFunc(verdict.Findings, func(a, b model.Finding) int { return weight(&b) - weight(&a) })
	}
	result.Findings = worstFirst(result.Findings)
	return result
}

func (j *Judgement) addFindings(findings []model.Finding) {
	j.Findings = append(j.Findings, findings...)
	for _, f := range findings {
		if f.PoolID != "" {
			verdict := j.Verdicts[f.PoolID]
			verdict.Findings = append(verdict.Findings, f)
			j.Verdicts[f.PoolID] = verdict
		}
	}
}

func whyUnchecked(d *tfmodel.Declared) string {
	switch {
	case d.Evidence == model.EvidenceConfig:
		return "whether it replaces the pool takes a state; set stateCommand for that directory"
	case len(d.Unsure) > 0:
		return "whether it replaces the pool depends on " + d.Unsure[0].Name + ", which only a plan knows"
	}
	return d.Provisional
}

const heaviest = 7

// weight puts a silenced finding after all others, and of two with one severity
// the one that takes nodes first.
func weight(f *model.Finding) int {
	switch {
	case f.Silenced != "":
		return 0
	case f.Shrinks && f.To.IsKnown():
		return 2*f.Severity.Rank() + 1
	}
	return 2 * f.Severity.Rank()
}

// worstFirst makes one pass a weight, as a stable sort of large values is slow.
func worstFirst(findings []model.Finding) []model.Finding {
	sorted := make([]model.Finding, 0, len(findings))
	for w := heaviest; w >= 0; w-- {
		for i := range findings {
			if weight(&findings[i]) == w {
				sorted = append(sorted, findings[i])
			}
		}
	}
	return sorted
}
