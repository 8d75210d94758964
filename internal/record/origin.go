package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// Origin is what a pool or a control plane ran before its last upgrade. Every later record carries it on.
type Origin struct {
	From model.Target `json:"from"`
	To   model.Target `json:"to"`
	// Began is when the upgrade did, and Until when the cloud stops allowing a return, if it does.
	Began time.Time `json:"began"`
	Until time.Time `json:"until,omitzero"`
	// Finished is false of an upgrade that may have left old nodes.
	Finished bool `json:"finished,omitempty"`
	// Rollout names the one that the upgrade was part of, if any.
	Rollout string `json:"rollout,omitempty"`
	// Addons are the updates that a cluster's upgrade has begun, in their order.
	Addons []addon.Update `json:"addons,omitempty"`
}

// LastUpgrade returns the origin of the subject's last upgrade, or nil if none is on record. r may be nil.
func (r *Record) LastUpgrade() *Origin {
	if r == nil {
		return nil
	}
	if !r.HasBegunUpgrade() {
		return r.Origin
	}
	after := r.Log.After
	own := &Origin{
		From: r.From, Began: r.Started, Until: r.RollbackUntil, Finished: r.Outcome == Upgraded, Rollout: r.Log.opening().Rollout,
		To: model.Target{
			Version: cmp.Or(r.Target.Version, after.Version), Image: after.Image,
			TemplateVersion: cmp.Or(r.Target.TemplateVersion, after.TemplateVersion),
			MachineTemplate: cmp.Or(r.Target.MachineTemplate, after.MachineTemplate),
		},
	}
	if r.Kind != KindCluster {
		return own
	}
	own.Addons = r.Addons[:r.AddonsDone]
	if update, isUpdating := r.PresentAddon(); isUpdating {
		own.Addons = append(slices.Clone(own.Addons), update)
	}
	if len(own.Addons) > 0 && own.To.Version.MinorsBehind(own.Addons[0].For) > 0 {
		own.To.Version = own.Addons[0].For // a rollout prepares its control plane's move in runs of their own
	}
	return own.continuing(r.Origin)
}

// HasBegunUpgrade reports whether the run is an upgrade that has asked the cloud to move something.
func (r *Record) HasBegunUpgrade() bool {
	if r.Kind == KindCluster {
		return !r.Target.Rollback && r.MayHaveWritten() && r.Outcome != Unchanged && (r.Writes > 0 || r.PoolsDone > 0 || !r.Aborting)
	}
	return r.Kind == KindUpgrade && !r.Target.Rollback && (!r.RollAsked.IsZero() || r.Outcome == Upgraded)
}

// continuing joins the runs that take one cluster to one version. earlier may be nil.
func (o *Origin) continuing(earlier *Origin) *Origin {
	if earlier == nil {
		return o
	}
	// Before its first move, a rollout may update add-ons for the version that the cluster runs.
	prepared := earlier.From.Version == earlier.To.Version && o.Rollout != "" && earlier.Rollout == o.Rollout
	if !prepared && !earlier.To.Version.Matches(o.To.Version) {
		return o
	}
	hasLapsed := !earlier.Until.IsZero() && earlier.Until.Before(o.Began)
	stays := o.From.Version == o.To.Version
	if hasLapsed || (!stays && earlier.From != o.From) {
		return o
	}
	o.From, o.Began = earlier.From, earlier.Began
	o.Addons = slices.Concat(earlier.Addons, o.Addons)
	o.Addons = o.Addons[:min(len(o.Addons), maxAddonUpdates)]
	o.Rollout = cmp.Or(o.Rollout, earlier.Rollout)
	if stays {
		o.Until = earlier.Until
	}
	return o
}

// maxAddonUpdates keeps a record small.
const maxAddonUpdates = 100

// PresentAddon returns the update that a cluster's run is making, or has failed in.
func (r *Record) PresentAddon() (addon.Update, bool) {
	if cmp.Or(r.FailedIn, r.Phase) != model.PhaseAddon || r.AddonsDone >= len(r.Addons) {
		return addon.Update{}, false
	}
	return r.Addons[r.AddonsDone], true
}

// AwaitsControlPlane reports whether a cluster's run has yet to finish with its control plane.
func (r *Record) AwaitsControlPlane() bool {
	update, _ := r.PresentAddon()
	return r.RollsBackControlPlane || r.Phase == model.PhaseControlPlane || update.When == addon.BeforeControlPlane
}

// Watched returns the target whose progress the run goes by in its present phase, or nil.
func (r *Record) Watched() *model.Target {
	if update, isUpdating := r.PresentAddon(); isUpdating {
		return new(update.Target())
	}
	if r.Phase == model.PhaseUpgrade || r.Phase == model.PhaseWatch {
		return &r.Target
	}
	return nil
}

// hasPossibleVersions covers all that a write could take from the record, beside its target.
func (r *Record) hasPossibleVersions() bool {
	origin := cmp.Or(r.Origin, &Origin{})
	isOdd := func(update addon.Update) bool {
		return !plainValue.MatchString(update.Name) || !plainValue.MatchString(string(update.From)) ||
			!plainValue.MatchString(string(update.To))
	}
	_, isUpdating := r.PresentAddon()
	fitsPhase := r.AddonsDone >= 0 && r.AddonsDone <= len(r.Addons) && (isUpdating || cmp.Or(r.FailedIn, r.Phase) != model.PhaseAddon)
	return fitsPhase && !slices.ContainsFunc(slices.Concat(r.Addons, origin.Addons), isOdd)
}
