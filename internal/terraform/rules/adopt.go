package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Adoption is a set of values that make a configuration agree with a live pool. They go in together or not at all.
type Adoption struct {
	Pool   string
	PoolID model.PoolID
	Root   string
	Values []Value
	// Ignore is set in place of Values for an argument that only ignore_changes can settle.
	Ignore *model.Edit
	// Refusal says why they must not be written, if so.
	Refusal string
}

// Value is the live value for one argument.
type Value struct {
	tfmodel.Argument
	tfmodel.ValueEdit
	// Name is the argument's, and Origin where its value is set.
	Name   string
	Origin model.Place
}

// Adoptions lists what it takes for the next apply to leave each live pool's version, bounds and fixed size as they are.
func Adoptions(declared []tfmodel.Declared, fleet Fleet) []Adoption {
	var all []Adoption
	for i, found := range matchAll(declared, fleet.Pools) {
		d := &declared[i]
		if found.pool == nil || d.Fate == tfmodel.FateDestroyed || d.Fate == tfmodel.FateCreated || d.Library {
			continue
		}
		s := newSubject(d, found, false)
		for _, adoption := range s.adoptions() {
			adoption.Refusal = cmp.Or(s.whyNotAdopted(), adoption.Refusal)
			all = append(all, adoption)
		}
	}
	return all
}

// AdoptCommand returns the command that patches a pool's declaration, or "" if it would change nothing.
func AdoptCommand(declared []tfmodel.Declared, fleet Fleet, id model.PoolID) string {
	for _, s := range subjectsOf(declared, fleet, id) {
		writes := slices.ContainsFunc(s.adoptions(), func(a Adoption) bool { return a.Refusal == "" && !s.assumed && !s.d.Library })
		ignores := slices.ContainsFunc(s.judge(), func(f model.Finding) bool { return f.Edit != nil && f.Silenced == "" })
		if writes || ignores {
			return model.Program + " check " + model.ShellWord(s.d.Root) + " --fix --adopt"
		}
	}
	return ""
}

func (s *subject) whyNotAdopted() string {
	pool := s.pool
	switch {
	case s.assumed:
		return "only its name says that it is " + s.d.Address
	case pool.Frozen:
		return "it is frozen"
	case pool.Held != "":
		return pool.Held
	case pool.SizeDoubt != "":
		return "its size is in doubt: " + pool.SizeDoubt
	case pool.Cluster.State.InFlight():
		return "its cluster is " + string(pool.Cluster.State)
	case pool.State != "" && pool.State != model.StateReady:
		return "it is " + string(pool.State) + ", and not settled"
	case pool.Surge > 0, !s.autoscaled() && differ(pool.Desired, pool.Live):
		return "it has not settled at its size"
	}
	return ""
}

func (s *subject) adoptions() []Adoption {
	d := s.d
	var all []Adoption
	start := Adoption{Pool: s.pool.Ref, PoolID: s.pool.ID, Root: d.Root}
	for _, old := range s.allDowngrades() {
		version := start
		s.addValue(&version, old.Address, old.Setting, old.spelling(), true)
		if d.Behaviour.MatchedBy != tfmodel.ByCloud {
			version.Refusal = "its nodes do not tell how the cloud spells the version"
		}
		all = append(all, version)
	}
	if !d.VersionAt.Ignored && s.now.Version.MinorsBehind(d.Version) > 0 {
		ahead := start
		const format = "%s names a newer version than the %s that it runs, and a version is never lowered"
		ahead.Refusal = fmt.Sprintf(format, d.VersionAt.Origin, s.now.Version)
		all = append(all, ahead)
	}
	if sizes := s.adoptSizes(start); len(sizes.Values) > 0 || sizes.Refusal != "" {
		all = append(all, sizes)
	}
	if d.Initial.Tracked() && d.Resource != (model.Resource{}) && differ(s.totalOf(d.Initial), s.now.Size) {
		// A resize rewrites it, and any change to it replaces the pool.
		start.Ignore = &model.Edit{Resource: d.Resource, Add: d.Initial.Path}
		all = append(all, start)
	}
	return all
}

func (s *subject) adoptSizes(a Adoption) Adoption {
	d := s.d
	if !s.autoscaled() && s.tracksCount() {
		s.addNumber(&a, d.Count, s.pool.Desired)
	}
	switch {
	case d.Behaviour.BoundsElsewhere:
		return a
	case s.now.Autoscaling == model.On && d.Autoscaling == model.Off && !d.AutoscalingAt.Ignored && !d.Behaviour.EqualBoundsFix:
		a.Refusal = "it autoscales, and the configuration has no bounds to write to"
	case !s.sendsBounds():
		return a
	case d.Min.Value.Below(d.Max.Value) && (s.now.Autoscaling == model.Off || equalBounds(s.now.Min, s.now.Max)):
		a.Refusal = "its autoscaling is off, as in a freeze; if that is meant to last, change the configuration by hand"
	default:
		s.addNumber(&a, d.Min, s.now.Min)
		s.addNumber(&a, d.Max, s.now.Max)
	}
	return a
}

func (s *subject) addNumber(a *Adoption, number tfmodel.Number, live model.Count) {
	total, known := live.Get()
	if !known || !number.Tracked() || s.totalOf(number) == live {
		return
	}
	share := s.share(total, number)
	switch {
	case number.Doubt != nil:
		a.Refusal = number.Name + " is unknown: " + s.explain(number.Doubt)
	case s.total(model.Known(share), number.PerZone) != live:
		a.Refusal = fmt.Sprintf("%s is for one zone, and %d nodes do not divide by %d zones", number.Name, total, s.now.Zones)
	}
	s.addValue(a, s.d.ResourceAddress, number.Setting, strconv.Itoa(share), false)
}

func (s *subject) addValue(a *Adoption, address string, at tfmodel.Setting, value string, isText bool) {
	if s.d.Secret {
		a.Refusal = "its figures are sensitive"
		return
	}
	if at.Literal.End == 0 {
		const format = "%s is computed, left to a default or given by a flag, at %s; make it %s by hand"
		a.Refusal = cmp.Or(a.Refusal, fmt.Sprintf(format, at.Name, cmp.Or(at.Origin, s.d.Place), value))
	}
	a.Values = append(a.Values, Value{
		Argument:  tfmodel.Argument{Root: s.d.Root, Environment: s.d.Environment, Address: address, Path: at.Path},
		ValueEdit: tfmodel.ValueEdit{Span: at.Literal, Value: value, IsText: isText}, Name: at.Name, Origin: at.Origin,
	})
}
