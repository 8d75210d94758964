package record

import (
	"encoding/json"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
)

// migrateVersion1 brings a record that was decoded from text of version 1 to the present version.
// A cluster's record of version 1 lists no NodePools. They join it when its run is resumed, as any new one does.
func (r *Record) migrateVersion1(text []byte) error {
	var old struct{ Karpenter, LeavesNodePools bool }
	if err := json.Unmarshal(text, &old); err != nil {
		return err
	}
	r.Version = FormatVersion
	r.ControlPlaneOnly = old.LeavesNodePools
	switch {
	case r.Pool == "":
		r.Type = model.SubjectControlPlane
	case old.Karpenter:
		r.Type = model.SubjectNodePool
	default:
		r.Type = model.SubjectPool
	}
	for i := range r.Pools {
		r.Pools[i].Type = model.SubjectPool
	}
	if r.Kind == KindFreeze && r.Outcome == Scaled {
		r.Kind = KindScale
	}
	isDrivers := func(session Session) bool { return session.Driver == r.Driver() }
	if r.Driver() != "" && !slices.ContainsFunc(r.Log.Sessions, isDrivers) {
		r.Log.Sessions = append(r.Log.Sessions, Session{Driver: r.Driver(), Operator: r.Operator, Unlogged: true})
	}
	return nil
}
