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
}

var anyPool = []model.SubjectKind{model.SubjectPool, model.SubjectNodePool}

var shapes = map[Kind]shape{
	KindUpgrade: {
		subjects: anyPool, hasTarget: true,
		phases: []model.Phase{model.PhaseFreeze, model.PhaseVerify, model.PhaseUpgrade, model.PhaseWatch, model.PhaseRestore},
	},
	KindFreeze: {subjects: anyPool, phases: []model.Phase{model.PhaseFreeze, model.PhaseVerify, model.PhaseFrozen, model.PhaseRestore}},
	KindCluster: {
		subjects: []model.SubjectKind{model.SubjectControlPlane}, hasTarget: true,
		phases: []model.Phase{model.PhaseControlPlane, model.PhasePools},
	},
	KindScale: {subjects: anyPool},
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
