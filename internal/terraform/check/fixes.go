package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/fix"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Proposal is a set of changes to files, none of which is written yet.
type Proposal struct {
	Patches []fix.Patch
	// Remarks say what is left out and why, and what to know of the rest.
	Remarks []string
	// Refused means that some change is left out.
	Refused   bool
	sensitive []string
	// withdrawn holds why an edit of a finding is not made after all.
	withdrawn map[model.Edit]string
}

func (p *Proposal) remarkf(format string, args ...any) {
	if remark := fmt.Sprintf(format, args...); !slices.Contains(p.Remarks, remark) {
		p.Remarks = append(p.Remarks, remark)
	}
}

// Diff shows the patches to a person. A line that may hold a secret is only described.
func (p *Proposal) Diff() (string, error) {
	var all string
	for _, patch := range p.Patches {
		diff, err := patch.Diff()
		if err != nil {
			return "", err
		}
		if patch.MayShowSecret(diff, p.sensitive) {
			diff = patch.Summary()
		}
		all += diff + "\n"
	}
	return all, nil
}

// GitDiff is the patches for git apply. It adds a remark for each that it has to cut or leave out.
func (p *Proposal) GitDiff(repository Repository) (string, error) {
	var all string
	for _, patch := range p.Patches {
		path := repository.Path(patch.Target())
		usual, err := patch.GitDiff(path, fix.GitContext)
		bare, bareErr := patch.GitDiff(path, 0)
		switch {
		case err != nil || bareErr != nil:
			return "", errors.Join(err, bareErr)
		case !patch.MayShowSecret(usual, p.sensitive):
			all += usual
		case patch.OnlyReplaces() && !patch.MayShowSecret(bare, p.sensitive):
			all += bare
			p.remarkf("%s may have a secret beside the change, so its patch has no context; use git apply --unidiff-zero", patch.File)
		default:
			p.remarkf("%s may have a secret on or beside a changed line, so it is left out of the patch; run without --dry-run", patch.File)
		}
	}
	return all, nil
}

// Write writes the patches, and returns the files that it has changed.
func (p *Proposal) Write() (files []string, err error) {
	// Half of a patch may be a configuration that nobody has checked.
	for _, patch := range p.Patches {
		if err := patch.Unchanged(); err != nil {
			return nil, err
		}
	}
	for _, patch := range p.Patches {
		if err := patch.Write(); err != nil {
			return files, err
		}
		files = append(files, patch.File)
	}
	return files, nil
}

// edits are changes to files, by the sandbox in which they may be made.
type edits map[hclfile.Sandbox]fileEdits

type fileEdits struct {
	ignores []model.Edit
	values  []tfmodel.ValueEdit
}

func (e edits) ignore(sandbox hclfile.Sandbox, edit model.Edit) {
	e[sandbox] = fileEdits{append(e[sandbox].ignores, edit), e[sandbox].values}
}

func (e edits) prepare() (patches []fix.Patch, refusals []error) {
	byRoot := func(a, b hclfile.Sandbox) int { return strings.Compare(a.Root(), b.Root()) }
	for _, sandbox := range slices.SortedFunc(maps.Keys(e), byRoot) {
		more, refused := fix.Prepare(sandbox, e[sandbox].ignores, e[sandbox].values)
		patches = append(patches, more...)
		refusals = append(refusals, refused...)
	}
	return patches, refusals
}

// Fixes proposes the changes that fix the findings which are not silenced.
func (c *Checker) Fixes(ctx context.Context, fleet Fleet, findings []model.Finding) *Proposal {
	c.loading.Lock()
	defer c.loading.Unlock()
	proposal := &Proposal{}
	proposal.finish(c.ignoreEdits(c.surroundings(ctx, fleet), findings, proposal))
	return proposal
}

func (p *Proposal) finish(all edits) {
	var refusals []error
	p.Patches, refusals = all.prepare()
	for _, refusal := range refusals {
		p.Refused = true
		p.remarkf("%v", refusal)
	}
}

func (c *Checker) ignoreEdits(around func() *surroundings, findings []model.Finding, proposal *Proposal) edits {
	sandboxes, all := c.loaded.Load().sandboxes, edits{}
	proposal.withdrawn = map[model.Edit]string{}
	for _, f := range findings {
		if f.Silenced != "" {
			continue
		}
		if f.Edit != nil {
			if why := around().whyNotIgnored(*f.Edit, f.Root, proposal); why != "" {
				f.Caveat, proposal.Refused = "--fix leaves it alone: "+why, true
				proposal.withdrawn[*f.Edit] = f.Caveat
			} else {
				all.ignore(sandboxes[f.Root], *f.Edit)
			}
		}
		if f.Caveat != "" {
			proposal.remarkf("%s: %s", f.Address, f.Caveat)
		}
	}
	return all
}

// Amend takes from findings the edits that the proposal has refused.
func (p *Proposal) Amend(findings []model.Finding) {
	for i, f := range findings {
		if f.Edit != nil && p.withdrawn[*f.Edit] != "" {
			findings[i].Edit, findings[i].Fix = nil, "# "+p.withdrawn[*f.Edit]
		}
	}
}

// Replacements returns the changes to the text that each finding's edit would make.
func (c *Checker) Replacements(findings []model.Finding) map[model.Edit][]model.Replacement {
	wanted, sandboxes := edits{}, c.loaded.Load().sandboxes
	for _, f := range findings {
		if f.Edit != nil {
			wanted.ignore(sandboxes[f.Root], *f.Edit)
		}
	}
	all := map[model.Edit][]model.Replacement{}
	patches, _ := wanted.prepare()
	for _, patch := range patches {
		maps.Copy(all, patch.Replacements())
	}
	return all
}
