package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform"
	"github.com/poolguard/poolguard/internal/terraform/fix"
	"github.com/poolguard/poolguard/internal/terraform/rules"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Adoption proposes what Fixes does, and also writes the live versions, bounds and fixed sizes
// back. It is for the pools that wanted picks, or for all if that is nil.
func (c *Checker) Adoption(ctx context.Context, fleet Fleet, wanted func(model.PoolID) bool) *Proposal {
	c.loading.Lock()
	defer c.loading.Unlock()
	loaded := c.loaded.Load()
	isOther := func(id model.PoolID) bool { return wanted != nil && !wanted(id) }
	findings := slices.DeleteFunc(c.Judge(fleet).Findings, func(f model.Finding) bool { return isOther(f.PoolID) })
	proposal := &Proposal{sensitive: loaded.Sensitive}
	around := c.surroundings(ctx, fleet)
	a := &adopter{Checker: c, loaded: loaded, ignores: c.ignoreEdits(around, findings, proposal), live: terraform.Arguments{}}
	var candidates []rules.Adoption
	for _, adoption := range rules.Adoptions(loaded.Pools, fleet) {
		for _, value := range adoption.Values {
			if adoption.Refusal == "" && !isOther(adoption.PoolID) {
				adoption.Refusal = around().whyUnsure(value.File, adoption.Root, proposal)
			}
		}
		a.allow(adoption)
		switch {
		case isOther(adoption.PoolID):
			continue
		case adoption.Refusal != "":
			proposal.refuse(adoption)
		case adoption.Ignore != nil:
			a.ignores.ignore(loaded.sandboxes[adoption.Root], *adoption.Ignore)
		default:
			candidates = append(candidates, adoption)
		}
	}
	if len(candidates) > 0 {
		candidates = a.safe(ctx, fleet, candidates, proposal)
	}
	proposal.finish(a.editsFor(candidates))
	return proposal
}

func (p *Proposal) refuse(adoption rules.Adoption) {
	p.Refused = true
	p.remarkf("%s is not adopted: %s", adoption.Pool, adoption.Refusal)
}

// adopter finds out what an edit does by reading the configuration again with it.
type adopter struct {
	*Checker
	loaded  *snapshot
	ignores edits
	// before holds the arguments with only the ignores, and live the values that an argument may change to.
	before, live terraform.Arguments
}

func (a *adopter) allow(adoption rules.Adoption) {
	for _, value := range adoption.Values {
		if adoption.Refusal == "" {
			a.live[value.Argument] = value.Value
		}
	}
}

// safe returns the adoptions that change no argument to anything but its live value.
func (a *adopter) safe(ctx context.Context, fleet Fleet, candidates []rules.Adoption, proposal *Proposal) []rules.Adoption {
	patches, _ := a.ignores.prepare()
	var others []tfmodel.Declared
	a.before, others = a.readWith(ctx, patches)
	for _, adoption := range rules.Adoptions(others, fleet) {
		a.allow(adoption)
	}
	// Once one is refused, so are those that share a value with it.
	for refused := a.unsafe(ctx, candidates); len(refused) > 0; refused = a.unsafe(ctx, candidates) {
		candidates = slices.DeleteFunc(candidates, func(adoption rules.Adoption) bool {
			adoption.Refusal = refused[adoption.Values[0].Argument]
			if adoption.Refusal == "" {
				return false
			}
			proposal.refuse(adoption)
			for _, value := range adoption.Values {
				delete(a.live, value.Argument)
			}
			return true
		})
	}
	return candidates
}

// unsafe says why adoptions must not be made, by their first argument. It halves them until it has found those at fault.
func (a *adopter) unsafe(ctx context.Context, adoptions []rules.Adoption) map[tfmodel.Argument]string {
	if len(adoptions) == 0 {
		return nil
	}
	objection := a.objection(ctx, adoptions)
	if objection == "" {
		return nil
	}
	refused := map[tfmodel.Argument]string{}
	if half := len(adoptions) / 2; half > 0 && ctx.Err() == nil {
		maps.Copy(refused, a.unsafe(ctx, adoptions[:half]))
		maps.Copy(refused, a.unsafe(ctx, adoptions[half:]))
	}
	if len(refused) > 0 {
		return refused
	}
	for _, adoption := range adoptions {
		refused[adoption.Values[0].Argument] = objection
	}
	return refused
}

func (a *adopter) objection(ctx context.Context, adoptions []rules.Adoption) string {
	patches, refusals := a.editsFor(adoptions).prepare()
	after, _ := a.readWith(ctx, patches)
	var places []string
	for _, adoption := range adoptions {
		for _, value := range adoption.Values {
			if after[value.Argument] == value.Value {
				places = append(places, value.Origin.String())
				continue
			}
			if len(refusals) > 0 {
				return refusals[0].Error()
			}
			return fmt.Sprintf("an edit at %s would not make %s %s; make that by hand", value.Origin, value.Name, value.Value)
		}
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.before)), maps.Keys(after))
	keys = slices.DeleteFunc(keys, func(key tfmodel.Argument) bool {
		live, allowed := a.live[key]
		return after[key] == a.before[key] || (allowed && after[key] == live)
	})
	if len(keys) == 0 {
		return ""
	}
	first := slices.MinFunc(keys, func(x, y tfmodel.Argument) int { return cmp.Compare(rules.NameOf(x), rules.NameOf(y)) })
	if filepath.IsAbs(first.Root) {
		first.Root = a.Repository().Path(first.Root)
	}
	const format = "the edit at %s would also change %s, which is not known to want that; give each its own value"
	return fmt.Sprintf(format, strings.Join(slices.Compact(places), " and "), rules.NameOf(first))
}

func (a *adopter) editsFor(adoptions []rules.Adoption) edits {
	all := maps.Clone(a.ignores)
	for _, adoption := range adoptions {
		sandbox := a.loaded.sandboxes[adoption.Root]
		for _, value := range adoption.Values {
			all[sandbox] = fileEdits{all[sandbox].ignores, append(all[sandbox].values, value.ValueEdit)}
		}
	}
	return all
}

// readWith reads all that the patched files reach. others are the pools that the checker itself does not read.
func (a *adopter) readWith(ctx context.Context, patches []fix.Patch) (arguments terraform.Arguments, others []tfmodel.Declared) {
	texts := map[string][]byte{}
	for _, patch := range patches {
		texts[patch.Target()] = patch.Text()
	}
	request := terraform.Request{WithArguments: true, Edit: func(path string, text []byte) []byte {
		if edited, ok := texts[realPath(path)]; ok {
			return edited
		}
		return text
	}}
	all := a.readOthers(ctx, request, a.loaded)
	others = slices.Clip(all.Pools)
	all.Add(a.readAll(ctx, request, a.loaded.pulled).Inventory)
	return all.Arguments, others
}
