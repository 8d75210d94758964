package preflight

import (
	"fmt"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
)

// Undo says in one line whether and how an upgrade from one version to another can be undone.
func Undo(support clouds.Rollback, from, to model.Version, command string) string {
	window, refusal := support.Between(from, to)
	switch {
	case refusal != "":
		return "none, since " + refusal
	case window > 0:
		return fmt.Sprintf("`%s`, for %s", command, model.Plural(int(window.Hours()/24), "day"))
	}
	return "`" + command + "`"
}

// WhyNoWayBack says why a subject's cloud will not undo an upgrade now, or returns "".
func WhyNoWayBack(support clouds.Rollback, origin *record.Origin, now time.Time) string {
	_, refusal := support.Between(origin.From.Version, origin.To.Version)
	if refusal == "" && !origin.Until.IsZero() && now.After(origin.Until) {
		return "its cloud allowed a return only until " + origin.Until.Local().Format("2006-01-02 15:04 MST")
	}
	return refusal
}

// WhyMovedOn says how someone else has changed a pool or a control plane since its upgrade, or returns "".
// An image does not count, since clouds renew those by themselves.
func WhyMovedOn(pool model.Pool, origin *record.Origin) string {
	from, to := origin.From, origin.To
	isOther := func(now, before, after string) bool { return after != "" && now != before && now != after }
	hasOtherVersion := to.Version != "" && !pool.Version.Matches(from.Version) && !pool.Version.Matches(to.Version)
	hasOtherTemplate := isOther(pool.TemplateVersion, from.TemplateVersion, to.TemplateVersion) ||
		isOther(pool.MachineTemplate, from.MachineTemplate, to.MachineTemplate)
	if !hasOtherVersion && !hasOtherTemplate {
		return ""
	}
	return fmt.Sprintf("it is on %s, and the last upgrade on record went from %s to %s", pool.Sizes().Target, from, to)
}

// RollbackTarget is where an upgrade came from, as far as the pool's cloud can be told so.
func RollbackTarget(origin *record.Origin, pool model.Pool, can clouds.Capabilities) model.Target {
	from := origin.From
	target := model.Target{Version: from.Version, Rollback: true}
	if can.Images {
		target.Image = from.Image
	}
	if can.Templates && (from.TemplateVersion != origin.To.TemplateVersion || from.TemplateVersion != pool.TemplateVersion) {
		target.TemplateVersion = from.TemplateVersion
	}
	if can.MachineTemplates {
		target.MachineTemplate = from.MachineTemplate
	}
	return target
}

// NodesAhead checks that no node stays newer than a control plane which goes back. staying are those that no step takes back.
func NodesAhead(staying []model.Node, target model.Target) model.Check {
	var ahead []string
	for _, node := range staying {
		if target.Version.MinorsBehind(node.Version) > 0 {
			ahead = append(ahead, node.Name)
		}
	}
	if ahead == nil {
		return model.Passed(model.CheckVersionSkew, "no node will be newer than the control plane")
	}
	return model.Refused(model.CheckVersionSkew,
		fmt.Sprintf("no step takes %s back, and a node may not be newer than its control plane", model.ListSome(ahead, namesShown)),
		"Replace those nodes with ones on "+target.Version.Short()+" first; on Karpenter, pin the earlier image. "+
			"Or roll back only the pools, one by one.")
}
