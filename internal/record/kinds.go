package record

import (
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// shape is what the record of one kind of run may hold.
type shape struct {
	subjects []model.SubjectKind
	// phases are those in which it is open, apart from model.PhaseFailed.
	phases    []model.Phase
	hasTarget bool
	// done and aborted are the outcomes of a run that ends by itself, and of one that is told to.
	done, aborted Outcome
}

var anyPool = []model.SubjectKind{model.SubjectPool, model.SubjectNodePool}

var drainPhases = []model.Phase{model.PhaseFreeze, model.PhaseVerify, model.PhaseDrain, model.PhaseFrozen, model.PhaseRestore}

var shapes = map[Kind]shape{
	KindUpgrade: {
		subjects: anyPool, hasTarget: true, done: Upgraded, aborted: Aborted,
		phases: []model.Phase{model.PhaseFreeze, model.PhaseVerify, model.PhaseUpgrade, model.PhaseWatch, model.PhaseRestore},
	},
	KindFreeze: {
		subjects: anyPool, done: Thawed, aborted: Thawed,
		phases: []model.Phase{model.PhaseFreeze, model.PhaseVerify, model.PhaseFrozen, model.PhaseRestore},
	},
	KindCluster: {
		subjects: []model.SubjectKind{model.SubjectControlPlane}, hasTarget: true, done: Upgraded, aborted: Aborted,
		phases: []model.Phase{model.PhaseControlPlane, model.PhasePools, model.PhaseAddon},
	},
	KindDrain:   {subjects: anyPool, done: Uncordoned, aborted: Aborted, phases: drainPhases},
	KindReplace: {subjects: anyPool, done: Replaced, aborted: Aborted, phases: drainPhases},
	KindMigrate: {
		subjects: anyPool, done: Migrated, aborted: Aborted,
		phases: slices.Concat(drainPhases, []model.Phase{model.PhasePools, model.PhaseSettle, model.PhaseShrink}),
	},
	KindScale:  {subjects: anyPool, done: Scaled},
	KindCordon: {subjects: []model.SubjectKind{model.SubjectPool, model.SubjectNodePool, model.SubjectNodeGroup}, done: Cordoned},
}

// IsStored reports whether a run of this kind is saved as it goes, so that it can be resumed.
func (k Kind) IsStored() bool { return len(shapes[k].phases) > 0 }

func (s shape) allowsPhase(r *Record) bool {
	switch r.Phase {
	case model.PhaseClosed:
		return r.FailedIn != model.PhaseClosed
	case model.PhaseFailed:
		return slices.Contains(s.phases, r.FailedIn)
	}
	return slices.Contains(s.phases, r.Phase)
}

// Close ends the run with the outcome of its kind.
func (r *Record) Close() {
	r.Phase = model.PhaseClosed
	r.PendingWrite = nil
	r.Outcome = shapes[r.Kind].done
	if r.Target.Rollback {
		r.Outcome = RolledBack
	}
	if r.Aborting {
		r.Outcome = shapes[r.Kind].aborted
	}
}
