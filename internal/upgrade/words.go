package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// The wizard and the commands lay plans and reports out differently, and take
// their words from here.

// PinnedAt begins the note of a freeze that allows no growth.
const PinnedAt = "Pinned at "

// Title is the plan in one line.
func (p *Plan) Title() string {
	subject := p.Ref
	if p.OfCluster {
		subject = "cluster " + subject
	}
	verb := strings.ToUpper(string(p.Action[:1])) + string(p.Action[1:])
	if p.Action == ActionRollback {
		verb = "Roll back"
	}
	switch {
	case p.request.AddonUpdate != nil && p.Action == ActionUpgrade:
		return fmt.Sprintf("Update add-on %s of %s to %s", p.request.AddonUpdate.Name, subject, p.request.AddonUpdate.To)
	case p.OfCluster && p.Action == ActionRollback:
		return verb + " the last upgrade of " + subject
	case len(p.Nodes) > 0:
		return fmt.Sprintf("%s %s of %s", verb, model.ListSome(p.Nodes, record.NodesShown), subject)
	case p.Into != "" && p.Action == ActionMigrate:
		return fmt.Sprintf("%s %s to %s", verb, subject, p.Into)
	case p.Target.IsZero():
		return verb + " " + subject
	case p.Action == ActionUpgrade, p.Action == ActionRollback:
		return fmt.Sprintf("%s %s to %s", verb, subject, p.Target)
	}
	return fmt.Sprintf("%s the %s of %s to %s", verb, p.Target.Noun(), subject, p.Target)
}

// ResumeCommand is the command that carries the plan's run on after an interruption.
func (p *Plan) ResumeCommand() string { return record.SubjectOf(p.Pool).Command("resume") }

// Stage is the pool at one point of a plan.
type Stage struct {
	Name  string
	Sizes model.Sizes
}

// Stages returns the pool before, during and after the plan.
func (p *Plan) Stages() []Stage {
	if p.Before == (model.Sizes{}) || p.draft.Kind == record.KindCordon {
		return nil
	}
	if p.During == (model.Sizes{}) || p.During == p.Before {
		return []Stage{{"Now", p.Before}, {"After", p.After}}
	}
	return []Stage{{"Now", p.Before}, {"Frozen", p.During}, {"After", p.After}}
}

// Fact is one entry of a report.
type Fact struct {
	Name  string
	Lines []string
}

// Facts returns what a report says below its summary.
func (r Result) Facts() []Fact {
	var facts []Fact
	add := func(name string, lines ...string) {
		if text := strings.Join(lines, "\n"); text != "" {
			facts = append(facts, Fact{Name: name, Lines: strings.Split(text, "\n")})
		}
	}
	if r.Outcome == OutcomeNothing || r.Outcome == OutcomeRefused {
		return nil
	}
	took := "Took"
	if r.Outcome == OutcomeThawed || r.Outcome == OutcomeUncordoned || (r.Outcome == OutcomeRolledBack && !r.hasTarget) {
		took = "Held for" // its record is as old as the freeze
	}
	add(took, r.Duration().Round(time.Second).String())
	heldItsSize := !slices.Contains([]Outcome{OutcomeThawed, OutcomeFrozen, OutcomeUncordoned}, r.Outcome)
	wasRetired := r.Outcome == Outcome(record.Migrated) && r.Saved == nil
	if r.LowestDesired.IsKnown() && heldItsSize && !wasRetired {
		lowest := fmt.Sprintf("%s desired, %s live%s", r.LowestDesired, r.LowestLive, r.comparison())
		if r.Resumed {
			lowest += "; nobody was watching while the run was stopped"
		}
		add("Lowest size", lowest)
	}
	switch {
	case r.Saved == nil:
	case r.Restored && !r.Saved.Set:
		add("Bounds", "the pool has a fixed size, as before")
	case !r.Saved.Set && !r.After.Min.IsKnown():
	case r.Restored:
		add("Bounds", "restored to "+r.Saved.String())
	default:
		add("Bounds", fmt.Sprintf("%s; the original ones are %s", r.After.BoundsText(), r.Saved))
	}
	add("Nodes", r.Nodes...)
	if !r.RollbackUntil.IsZero() && r.Outcome == OutcomeUpgraded {
		add("Undo", "possible until "+r.RollbackUntil.Local().Format("2006-01-02 15:04 MST"))
	}
	add("Notes", r.Notes...)
	add("Terraform", r.Terraform...)
	changed := r.Outcome == OutcomeScaled ||
		(r.hasTarget && (r.Outcome == OutcomeUpgraded || r.Outcome == OutcomeRolledBack) && r.Saved != nil)
	switch {
	case !changed || len(r.Terraform) > 0:
	case r.TerraformChecked:
		add("Terraform", "needs no change")
	default:
		add("Terraform", "not checked: if it manages this pool, make the same change there")
	}
	add("Next", r.Next...)
	return facts
}

// comparison is what the lowest size is to be compared with.
func (r Result) comparison() string {
	switch {
	case r.FirstDesired.IsKnown():
		return fmt.Sprintf(", against %s when first seen", r.FirstDesired)
	case !r.Hold.IsKnown():
		return ""
	case r.Headroom > 0:
		return fmt.Sprintf(", against a hold of %s, of which %d came as headroom", r.Hold, r.Headroom)
	}
	return ", against a hold of " + r.Hold.String()
}
