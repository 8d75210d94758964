package rules

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// FixedSizes maps the edit that would ignore a count to a pool of fixed size that it would reach too.
type FixedSizes map[model.Edit]string

// FixedSizesOf finds the pools that Terraform must still be able to resize.
func FixedSizesOf(declared []tfmodel.Declared, fleet Fleet) FixedSizes {
	return fixedSizes(declared, matchAll(declared, fleet.Pools))
}

func fixedSizes(declared []tfmodel.Declared, matches []match) FixedSizes {
	all := FixedSizes{}
	for i := range declared {
		d := &declared[i]
		key := ignoreKey(d)
		if d.Resource == (model.Resource{}) || all[key] != "" || !newSubject(d, matches[i], false).hasFixedSize() {
			continue
		}
		all[key] = NameOf(tfmodel.Argument{Root: d.Root, Environment: d.Environment, Address: d.Address})
	}
	return all
}

func ignoreKey(d *tfmodel.Declared) model.Edit {
	return model.Edit{Resource: d.Resource, Add: d.Count.Path}
}

// NameOf says which resource an argument belongs to, and which it is if it has a path.
func NameOf(a tfmodel.Argument) string {
	name := a.Address
	if a.Path != "" {
		name = a.Path + " of " + name
	}
	if a.Root != "." {
		name += " in " + a.Root
	}
	if a.Environment != "" {
		name += " (environment " + a.Environment + ")"
	}
	return name
}

func (s *subject) hasFixedSize() bool {
	d := s.d
	isOff := d.Autoscaling == model.Off || s.now.Autoscaling == model.Off || equalBounds(d.Min.Value, d.Max.Value)
	return s.hasCount() && isOff && !s.autoscaled() && !d.Library
}

// SharedCountCaveat says why a count that a pool of fixed size shares is not ignored.
func SharedCountCaveat(fixedSize string) string {
	return "the resource also declares " + fixedSize + ", whose size is fixed, and Terraform could no longer resize that"
}

// weighEdit takes back an edit that would do harm, and warns of one that has a price.
func (s *subject) weighEdit(f *model.Finding) {
	d := s.d
	switch {
	case f.Edit == nil:
		return
	case s.fixedSize != "" && !s.autoscaled():
		f.Edit = nil
	case s.fixedSize != "":
		f.Edit, f.Caveat = nil, "--fix leaves it alone: "+SharedCountCaveat(s.fixedSize)
		f.Fix = "# " + f.Caveat + "\n" + s.sharedCountFix(f.Fix)
	case d.MinFollowsCount.File != "":
		const format = "%s and %s both come from %s; once the count is ignored, raising that above the pool's size fails the apply, " +
			"unless this comes first: %s --desired N --min N"
		f.Caveat = fmt.Sprintf(format, d.Count.Name, d.Min.Name, d.MinFollowsCount, s.scaleCommand())
		f.Fix += "\n# " + f.Caveat
	}
}

func (s *subject) sharedCountFix(ignoreLines string) string {
	if s.d.Behaviour.CountOptional {
		return "# leave the count out where the pool autoscales:\n" + s.d.Count.Name + " = AUTOSCALED ? null : SIZE"
	}
	return "# give the autoscaled pools a resource of their own, with moved blocks, and add to that:\n" + ignoreLines
}

func (s *subject) scaleCommand() string {
	if s.pool == nil {
		return model.Program + " scale POOL"
	}
	return model.Program + " scale " + model.ShellWord(s.pool.Ref)
}
