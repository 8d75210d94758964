package terraform

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/state"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// stateMatcher pairs the configuration's resources with the state's.
type stateMatcher struct {
	*root
	claimed map[*state.Resource]bool
	// siblings holds the state's pool resources by their address without keys.
	siblings map[string][]*state.Resource
	// confirmed holds the keyless addresses that both sides were seen to use.
	confirmed map[string]bool
}

func (r *root) withState(config *eval.Config, gaps []tfmodel.Gap) ([]tfmodel.Declared, []tfmodel.Gap) {
	r.state.Move(config.Moves)
	m := stateMatcher{root: r, claimed: map[*state.Resource]bool{}, siblings: map[string][]*state.Resource{}, confirmed: map[string]bool{}}
	for _, resource := range r.state.Resources {
		if catalog.KindOf(recordType(resource)) != nil {
			keyless := state.WithoutKeys(resource.Address)
			m.siblings[keyless] = append(m.siblings[keyless], resource)
		}
	}
	pools := make([]tfmodel.Declared, 0, len(config.Instances))
	// Instances with known keys claim their records first.
	for _, uncertain := range []bool{false, true} {
		for _, instance := range config.Instances {
			if kind := catalog.KindOf(instanceType(instance)); kind != nil && (instance.UnknownKeys != nil) == uncertain {
				pools = append(pools, m.pair(instance, kind)...)
			}
		}
	}
	unread := newUnreadParts(config, gaps)
	pools = withoutDuplicates(append(pools, m.orphanedPools(unread)...))
	pools = r.withLostClusters(pools, m.lostClusters(config.Instances, unread), model.EvidenceState, r.state.Name)
	dropZones(pools, m.detachedZones(config.Instances, unread))
	return pools, unread.gaps
}

func (m stateMatcher) pair(instance *eval.Instance, kind *catalog.Kind) []tfmodel.Declared {
	wanted := m.configuredPools(instance, kind)
	keyless := state.WithoutKeys(instance.Address)
	records := []*state.Resource{m.state.At(instance.Address)}
	if instance.UnknownKeys != nil {
		// The state knows the keys that are unknown in the configuration.
		records = m.siblings[keyless]
	}
	var pools []tfmodel.Declared
	for _, record := range records {
		if record != nil && !m.claimed[record] {
			m.claimed[record], m.confirmed[keyless] = true, true
			pools = append(pools, m.compareWithRecord(instance, kind, wanted, record)...)
		}
	}
	if len(pools) > 0 {
		return pools
	}
	for _, pool := range wanted {
		// Another version of a modelled module may use other addresses.
		if len(m.siblings[keyless]) > 0 {
			m.confirmed[keyless] = true
		}
		if !pool.Modelled || m.confirmed[keyless] {
			pool.Evidence, pool.Fate = model.EvidenceState, tfmodel.FateCreated
		}
		pools = append(pools, pool.Declared)
	}
	return pools
}

// compareWithRecord compares one resource's pools with its record in the state.
func (m stateMatcher) compareWithRecord(
	instance *eval.Instance, kind *catalog.Kind, wanted []configured, record *state.Resource,
) []tfmodel.Declared {
	if len(wanted) > 0 {
		kind = wanted[0].view.kind
	}
	recorded := viewsOf(kind, eval.BlockOf(record.Value()), m.loader)
	address := instance.Address
	if instance.UnknownKeys != nil {
		address = record.Address
	}
	var pools []tfmodel.Declared
	for i, want := range wanted {
		d := want.Declared
		d.Address = want.view.address(address)
		d.ResourceAddress = address
		d.Evidence = model.EvidenceState
		switch {
		case want.view.unknownCount != nil:
			d.Fate = tfmodel.FateUnknown
		case i >= len(recorded):
			d.Fate = tfmodel.FateCreated
		default:
			m.compare(&d, want.view, recorded[i])
			if record.Tainted {
				d.Fate = tfmodel.FateReplaced
			}
		}
		pools = append(pools, d)
	}
	if len(wanted) == 0 {
		cluster := m.viewOfInstance(instance)
		for _, was := range recorded {
			if d, dropped := m.droppedImplicit(was, cluster, address); dropped {
				d.Silences = instance.Silences(instance.Block)
				pools = append(pools, d)
			}
		}
	}
	if kind.Inline != "" && len(wanted) > 0 && len(wanted) != len(recorded) {
		pools = m.inlineCountChanged(pools, wanted[0], recorded, address)
	}
	return pools
}

func (m stateMatcher) compare(d *tfmodel.Declared, want, was view) {
	d.Fate, d.Keys = tfmodel.FateKept, nil
	d.Identity, d.Recorded = was.recordedIdentity(d.Identity), was.recorded()
	d.OnlyIfLive = d.OnlyIfLive && !was.taggedAsNodes()
	d.Secret = d.Secret || *was.secret
	d.KeptBy = was.keptBy()
	found := want.differences(was, m.providerVersion(want.kind))
	if d.Modelled {
		guessed := []string{want.kind.Cluster}
		if want.value(catalog.NameIsGuessed).True() {
			guessed = append(guessed, want.kind.Name, want.kind.Prefix)
		}
		found.dropGuesses(guessed...)
	}
	if at := want.lifecycle.ReplaceTriggers; at.Filename != "" {
		found.unsure = append(found.unsure, tfmodel.Change{Setting: tfmodel.Setting{
			Name: "what replace_triggered_by lists", Place: hclfile.PlaceOf(at), SourceLine: m.loader.Line(at),
			Doubt: &tfmodel.Doubt{Reason: "it is known only when Terraform plans"},
		}})
	}
	found.applyTo(d, want)
	// The flag hides the autoscaler's changes, but an edited count is still sent.
	if k := want.kind; want.value(k.DriftFlag).True() && !want.lifecycle.Ignores(want.prefix+k.Count) {
		edited := want.text(k.Count)
		d.Count.Ignored = edited == "" || edited == was.text(k.Count)
	}
}

// inlineCountChanged handles an inline pool that was added or taken away, which
// on most clouds replaces the cluster and every pool in it.
func (m stateMatcher) inlineCountChanged(pools []tfmodel.Declared, first configured, recorded []view, address string) []tfmodel.Declared {
	inline := first.view.kind.Inline
	if first.view.unknownCount != nil || first.view.lifecycle.Ignores(inline) || len(recorded) == 0 {
		return pools
	}
	if first.view.kind.InlineIndependent {
		for _, was := range recorded[min(len(pools), len(recorded)):] {
			gone := m.destroyedAlone(was, address)
			gone.Place, gone.SourceLine, gone.Silences = first.Place, first.SourceLine, first.Silences
			gone.Changes = []tfmodel.Change{{Setting: tfmodel.Setting{Name: "the number of " + inline + " blocks"}}}
			pools = append(pools, gone)
		}
		return pools
	}
	blockCount := tfmodel.Setting{Name: "the number of " + inline + " blocks", Place: first.Place, SourceLine: first.SourceLine}
	change := tfmodel.Change{Setting: blockCount, TakesCluster: true}
	for i, was := range recorded {
		if i >= len(pools) {
			gone := m.destroyed(was, address)
			gone.Place, gone.SourceLine = first.Place, first.SourceLine
			gone.Guard = first.Guard
			gone.Silences = first.Silences
			pools = append(pools, gone)
		} else {
			pools[i].Fate = tfmodel.FateReplaced
		}
		pools[i].Changes = []tfmodel.Change{change}
	}
	return pools
}

func (r *root) destroyed(was view, address string) tfmodel.Declared {
	d := tfmodel.Declared{
		Address: was.address(address), ResourceAddress: address, Root: r.dir, Cloud: was.kind.Cloud, Behaviour: was.kind.Behaviour,
		Evidence: model.EvidenceState, Fate: tfmodel.FateDestroyed, Identity: was.recordedIdentity(tfmodel.Identity{}),
		Recorded: was.recorded(), OnlyIfLive: !was.taggedAsNodes(), KeptBy: was.keptBy(),
	}
	d.Secret = *was.secret
	return d
}

// destroyedAlone is destroyed for an inline pool whose cluster stays.
func (r *root) destroyedAlone(was view, address string) tfmodel.Declared {
	d := r.destroyed(was, address)
	d.Behaviour.InCluster, d.KeptBy = false, ""
	return d
}
