package estate

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Root is a directory to evaluate.
type Root struct {
	Dir string
	// Library means that it is written to be called, but that nothing here calls it.
	Library bool
}

var fixtureDirs = []string{"test", "tests", "testdata", "fixture", "fixtures", "example", "examples"}

// Roots picks the directories that are applied, and the libraries that nothing
// calls. unitSources are those that Terragrunt units and the components of Stacks run.
func (t Tree) Roots(unitSources map[string]bool) []Root {
	outlines := t.outlines()
	// called is false for a directory that only fixtures call.
	called := map[string]bool{}
	for i, dir := range t.Configured {
		for _, callee := range outlines[i].Calls {
			if callee != dir {
				called[callee] = called[callee] || !t.isUnder(dir, fixtureDirs...)
			}
		}
	}
	var roots []Root
	for i, dir := range t.Configured {
		outline := outlines[i]
		inEarnest, hasCaller := called[dir]
		_, isUnit := slices.BinarySearch(t.Units, dir)
		switch {
		case isUnit, unitSources[dir] && !exists(filepath.Join(dir, "terraform.tfstate")):
			// Read with the inputs of its units.
		case dir == t.Top, outline.Backend, hasOwnInputs(dir) && !inEarnest:
			roots = append(roots, Root{Dir: dir})
		case inEarnest, hasCaller && !outline.Provider:
			// Read as a part of its caller.
		default:
			// Among Terragrunt units, a plain module is likely run by one whose source could not be read.
			meantToBeCalled := t.isUnder(dir, "modules", "_modules") || len(t.Units) > 0
			roots = append(roots, Root{Dir: dir, Library: meantToBeCalled && !outline.Provider})
		}
	}
	if len(roots) == 0 && len(t.Units)+len(t.Stacks) == 0 {
		// Every directory is called by another, so there is a cycle to report.
		for _, dir := range t.Configured {
			roots = append(roots, Root{Dir: dir})
		}
	}
	return roots
}

func (t Tree) outlines() []eval.Outline {
	outlines := make([]eval.Outline, len(t.Configured))
	if len(outlines) == 1 && t.Configured[0] == t.Top {
		return outlines
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, dir := range t.Configured {
		group.Go(func() error {
			outlines[i] = eval.OutlineOf(dir)
			return nil
		})
	}
	_ = group.Wait()
	return outlines
}

func (t Tree) isUnder(dir string, names ...string) bool { return hasAny(steps(t.Top, dir), names) }

func hasAny(words, wanted []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

// hasOwnInputs reports whether dir holds a file that Terraform reads only in a root module.
func hasOwnInputs(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return hclfile.IsAutoVarFile(entry.Name()) || entry.Name() == "terraform.tfstate"
	})
}
