package terraform

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// Inventory is what a Request's directory declares.
type Inventory struct {
	// Roots has an entry for each root module, however many environments that has.
	Roots    []model.RootModule
	Pools    []tfmodel.Declared
	Clusters []tfmodel.DeclaredCluster
	Addons   []tfmodel.PinnedAddon
	Gaps     []tfmodel.Gap
	// Arguments is filled in only on request. Sensitive lists the sensitive variables of the root modules.
	Arguments Arguments
	Sensitive []string
	// Notes say what was left out or assumed.
	Notes    []string
	Problems []error
	// Dirs and Files are what to watch for changes.
	Dirs, Files []string

	// assumptions holds the subjects of each note that is said once for all root modules.
	assumptions map[assumption][]string
}

// assumption is a note with a place for a list.
type assumption string

const (
	assumedEmpty      assumption = "no instances with these variables: %s"
	assumedFromInputs assumption = "judged from inputs alone, as not installed: %s; after terraform init the real code is read"
	assumedProvider   assumption = "no lock file gives the provider's version, so a current one is assumed: %s"
	assumedLibrary    assumption = "judged with their own defaults, as nothing here calls them: %s"
	assumedRemote     assumption = "judged with defaults that a remote workspace may override: %s; pass --plan to be sure"
	assumedTemplate   assumption = "not read, as only Atmos can fetch them or fill them in: %s"
	assumedAll        assumption = "every environment is judged, as none has the workspace's name: %s"
	assumedRevision   assumption = "judged from the working tree, though their source names a revision of this repository: %s"
	assumedUnread     assumption = "not read, as it is unclear whether they apply: %s; if your applies use one, pass it with --var-file"
	assumedOverBudget assumption = "unknown, as they need more work or memory than the evaluation budget allows: the values at %s"
	assumedStack      assumption = "Terragrunt stacks are read once their units exist: %s; run terragrunt stack generate first"
)

var assumptions = []assumption{
	assumedEmpty, assumedFromInputs, assumedProvider, assumedLibrary, assumedRevision, assumedUnread, assumedOverBudget, assumedStack,
	assumedRemote, assumedTemplate, assumedAll,
}

func (inv *Inventory) assume(note assumption, subjects ...string) {
	if inv.assumptions == nil {
		inv.assumptions = map[assumption][]string{}
	}
	inv.assumptions[note] = append(inv.assumptions[note], subjects...)
}

func (inv *Inventory) noteAssumptions() {
	for _, note := range assumptions {
		if subjects := inv.assumptions[note]; len(subjects) > 0 {
			slices.Sort(subjects)
			inv.notef(string(note), shortList(slices.Compact(subjects)))
		}
	}
	inv.assumptions = nil
}

// Add appends another inventory, and takes over its pools.
func (inv *Inventory) Add(other Inventory) {
	if len(inv.Pools) == 0 {
		// Not copying halves the peak memory of one large directory.
		inv.Pools = other.Pools
	} else {
		inv.Pools = append(inv.Pools, other.Pools...)
	}
	inv.Roots = append(inv.Roots, other.Roots...)
	inv.Clusters = append(inv.Clusters, other.Clusters...)
	inv.Addons = append(inv.Addons, other.Addons...)
	inv.Gaps = append(inv.Gaps, other.Gaps...)
	inv.Notes = append(inv.Notes, other.Notes...)
	inv.Sensitive = append(inv.Sensitive, other.Sensitive...)
	if inv.Arguments == nil {
		inv.Arguments = Arguments{}
	}
	maps.Copy(inv.Arguments, other.Arguments)
	for _, problem := range other.Problems {
		inv.addProblem(problem)
	}
	inv.Dirs = append(inv.Dirs, other.Dirs...)
	inv.Files = append(inv.Files, other.Files...)
	for note, subjects := range other.assumptions {
		inv.assume(note, subjects...)
	}
}

// addProblem drops repeats, which a module that several roots call would cause.
func (inv *Inventory) addProblem(err error) {
	if !slices.ContainsFunc(inv.Problems, func(seen error) bool { return seen.Error() == err.Error() }) {
		inv.Problems = append(inv.Problems, err)
	}
}

func (inv *Inventory) notef(format string, args ...any) {
	inv.Notes = append(inv.Notes, fmt.Sprintf(format, args...))
}

func shortList(paths []string) string {
	const shown = 3
	if len(paths) <= shown {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
}
