package check

import (
	"maps"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/fix"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Patches prepares the changes that fix the findings which are not silenced.
func (c *Checker) Patches(findings []model.Finding) (patches []fix.Patch, refusals []error) {
	sandboxes := c.loaded.Load().sandboxes
	var order []hclfile.Sandbox
	edits := map[hclfile.Sandbox][]model.Edit{}
	for _, finding := range findings {
		if finding.Edit == nil || finding.Silenced != "" {
			continue
		}
		sandbox := sandboxes[finding.Root]
		if edits[sandbox] == nil {
			order = append(order, sandbox)
		}
		edits[sandbox] = append(edits[sandbox], *finding.Edit)
	}
	for _, sandbox := range order {
		more, refused := fix.Prepare(sandbox, edits[sandbox])
		patches = append(patches, more...)
		refusals = append(refusals, refused...)
	}
	return patches, refusals
}

// Replacements returns the changes to the text that each finding's edit would make.
func (c *Checker) Replacements(findings []model.Finding) map[model.Edit][]model.Replacement {
	all := map[model.Edit][]model.Replacement{}
	patches, _ := c.Patches(findings)
	for _, patch := range patches {
		maps.Copy(all, patch.Replacements())
	}
	return all
}
