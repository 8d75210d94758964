package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// poolReplaced reports a pool that the apply destroys, and whether it does.
func (s *subject) poolReplaced() bool {
	d := s.d
	if d.Fate != tfmodel.FateReplaced && d.Fate != tfmodel.FateDestroyed {
		return false
	}
	f := model.Finding{Rule: PoolReplaced, Severity: model.SeverityError, From: s.now.Size, To: model.Known(0), Shrinks: true}
	var first tfmodel.Change
	if len(d.Changes) > 0 {
		first = d.Changes[0]
	}
	if d.KeptBy != "" {
		s.add(first.Setting, s.leftBehind())
		return true
	}
	if d.Fate == tfmodel.FateReplaced {
		f.To = s.startingSize()
		if first.Hidden && !d.Count.Tracked() {
			// The provider rebuilds the pool at the size that it read.
			f.To = s.now.Size
		}
	}
	f.Message, f.Fix = s.replacementMessage(first), s.replacementFix()
	if s.vanished() {
		f.Severity, f.Shrinks = model.SeverityWarning, false
		f.Message += "; its cluster lists no such pool now, so it may be gone already"
	}
	if d.Guard != "" {
		f.To, f.Shrinks = model.Count{}, false
		f.Message = "the plan fails, since " + d.Guard + "; without that guard, " + f.Message
	}
	s.add(first.Setting, f)
	return true
}

// leftBehind is the finding for a pool that Terraform forgets in place of deleting it.
func (s *subject) leftBehind() model.Finding {
	message := "the next apply leaves the pool behind, with its nodes, as the state has " + s.d.KeptBy + "; Terraform no longer manages it"
	if s.d.Fate == tfmodel.FateReplaced {
		message += ", and creates the new pool beside it"
	}
	return model.Finding{Rule: PoolReplaced, Severity: model.SeverityWarning, Message: message, Fix: s.replacementFix()}
}

// vanished reports whether only an old state says that the pool exists.
func (s *subject) vanished() bool {
	return s.clusterSeen && s.pool == nil && len(s.rivals) == 0 && !s.current
}

func (s *subject) replacementMessage(first tfmodel.Change) string {
	d := s.d
	names := namesOf(d.Changes)
	cause := "a change to " + strings.Join(names, " and ")
	if first.IsEvent {
		cause = first.Name
	}
	cluster := "the whole cluster"
	if name := s.clusterName(); name != "" {
		cluster += " " + name
	}
	victim := "the pool and all its nodes"
	if first.TakesCluster || (d.Behaviour.InCluster && !first.Hidden) {
		victim = cluster + ", with this pool and every other"
	}
	if d.WholeCluster && s.pool == nil {
		victim = cluster + ", with all its pools"
	}
	switch {
	case len(names) == 0 && d.Fate == tfmodel.FateDestroyed && d.Evidence == model.EvidencePlan:
		return "the plan destroys " + victim
	case len(names) == 0 && d.Fate == tfmodel.FateDestroyed:
		return "the configuration no longer declares this address, so the next apply destroys " + victim
	case len(names) == 0:
		return "the resource is tainted or marked for replacement, so the next apply replaces " + victim
	case d.Fate == tfmodel.FateDestroyed && (!first.TakesCluster || first.IsEvent):
		return cause + " makes the next apply destroy " + victim
	case first.Hidden:
		return cause + " plans as an update, but the provider deletes and recreates " + victim
	}
	return cause + " makes the next apply replace " + victim
}

func namesOf(changes []tfmodel.Change) []string {
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = cmp.Or(change.Path, change.Name)
	}
	return names
}

// mayBeReplaced reports the arguments that differ from the state, to an effect that is not known.
func (s *subject) mayBeReplaced() {
	if len(s.d.Unclear) == 0 {
		return
	}
	first, victim := s.d.Unclear[0], "the pool"
	if first.TakesCluster {
		victim = "the whole cluster"
	}
	const format = "the state has another %s, and only a plan can tell whether that replaces %s; pass a saved plan with --plan"
	message := fmt.Sprintf(format, strings.Join(namesOf(s.d.Unclear), " and "), victim)
	s.add(first.Setting, model.Finding{Rule: Unresolved, Severity: model.SeverityWarning, Message: message, Fix: s.planCommand()})
}

// clusterName prefers the live name, as the configured one may be sensitive.
func (s *subject) clusterName() string {
	if s.pool != nil {
		return s.pool.Cluster.Name
	}
	if s.d.SecretCluster {
		return ""
	}
	return s.d.ClusterName
}

func (s *subject) replacementFix() string {
	d := s.d
	if len(d.Changes) == 0 && d.Fate == tfmodel.FateDestroyed {
		return "# if the resource was renamed:\nmoved {\n  from = " + d.ResourceAddress + "\n  to   = NEW_ADDRESS\n}"
	}
	if len(d.Changes) == 0 {
		return "terraform untaint " + model.ShellWord(d.ResourceAddress)
	}
	var lines []string
	for _, change := range d.Changes {
		switch {
		case change.Path == d.Initial.Path && change.Path != "" && d.Vendor == "":
			lines = append(lines, s.ignoreLines(change.Path))
		case change.IsEvent:
			lines = append(lines, "# undo "+change.Name)
		case change.Was != "":
			lines = append(lines, s.assign(change.Setting, change.Was))
		case change.Doubt != nil && d.Evidence != model.EvidencePlan:
			lines = append(lines, "# undo the change behind "+change.Name+": "+change.Doubt.Reason)
		default:
			lines = append(lines, "# undo the change to "+cmp.Or(change.Path, change.Name))
		}
	}
	return strings.Join(lines, "\n") + "\n# to make the change, add a second pool, move the work there, then remove this one"
}
