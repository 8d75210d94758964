package terraform

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/terragrunt"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// readUnit reads a Terragrunt unit as the root module that Terraform would be run in.
func (r *root) readUnit(ctx context.Context) error {
	unit, err := terragrunt.Read(r.loader, r.dir, terragrunt.Options{Sandbox: r.sandbox, Environ: r.Environ})
	if err != nil {
		return r.readPlanAlone(err)
	}
	location := unit.Locate(r.sandbox)
	r.outcome.modules, r.outcome.includes = []string{location.Dir}, unit.Includes
	onlySettings := unit.Source == "" && unit.SourceDoubt == nil && !eval.HasConfig(r.dir) && r.Plan == nil
	if unit.Skip || onlySettings || r.seen() {
		return nil
	}
	module, err := r.unitModule(unit, location)
	if err != nil {
		return r.readPlanAlone(err)
	}
	if module == nil && r.Plan != nil {
		return r.readPlanAlone(dirError(r.dir, "the unit's module is not downloaded"))
	}
	if module == nil {
		r.outcome.Add(Inventory{
			Roots: []model.RootModule{{Dir: r.dir, Evidence: model.EvidenceConfig, Environments: []string{""}}},
			Gaps:  r.unitGap(unit, location),
		})
		return nil
	}
	if location.Assumed {
		r.provisional = "the unit's source names a revision that may differ from the working tree"
	}
	unit.Vendored = !location.Local && !location.Assumed
	r.unit = &unit.Unit
	if err := r.prepare(module); err != nil {
		return r.readPlanAlone(err)
	}
	if err := r.readEnvironment(ctx, module, environment{name: r.givenName(module)}); err != nil {
		return err
	}
	if location.Assumed && len(r.outcome.Pools) > 0 {
		r.outcome.assume(assumedRevision, r.dir)
	}
	return nil
}

// unitModule is nil where the code is not on this machine and has no stand-in.
func (r *root) unitModule(unit *terragrunt.Unit, location terragrunt.Location) (module *eval.Module, err error) {
	if location.Dir != "" && eval.HasConfig(location.Dir) {
		module, err = r.loader.Module(location.Dir)
	} else if !location.Local {
		module, err = r.loader.StandIn(catalog.StandIn(location.Address, location.Version))
	}
	if module == nil || err != nil {
		return nil, err
	}
	return r.loader.Overlay(module, r.dir, unit.Generated)
}

func (r *root) unitGap(unit *terragrunt.Unit, location terragrunt.Location) []tfmodel.Gap {
	gap := tfmodel.Gap{
		Address: "terraform.source", Root: r.dir, Place: hclfile.PlaceOf(unit.Call.Range()), Silences: unit.Silences,
		Kind: tfmodel.GapUnitSource, Detail: redact(unit.Source) + " is not downloaded",
		Suspect: catalog.SuggestsPool(filepath.Base(r.dir), cmp.Or(location.Address, unit.Source), unit.Inputs.Names()),
	}
	switch {
	case unit.SourceDoubt != nil:
		gap.Detail = "is unknown (" + unit.SourceDoubt.Text + ")"
	case location.Local:
		gap.Kind, gap.Detail = tfmodel.GapMissingDirectory, unit.Source
	}
	return []tfmodel.Gap{gap}
}
