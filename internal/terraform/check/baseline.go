package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/moby/sys/atomicwriter"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

const (
	baselineVersion = 1
	largestBaseline = 64 << 20
)

// Baseline lists the findings that a team has accepted for now.
type Baseline struct {
	Version  int             `json:"version"`
	Findings []BaselineEntry `json:"findings"`
}

// BaselineEntry names a finding without its file or line, so that it survives moved code.
type BaselineEntry struct {
	// Root is relative to the top of the repository.
	Root        string         `json:"root"`
	Environment string         `json:"environment,omitempty"`
	Address     string         `json:"address"`
	Rule        model.Rule     `json:"rule"`
	Severity    model.Severity `json:"severity"`
}

// ReadBaseline reads a baseline file. A missing one gives an error that wraps fs.ErrNotExist.
func ReadBaseline(path string) (Baseline, error) {
	var baseline Baseline
	text, err := hclfile.ReadText(path, largestBaseline)
	if errors.Is(err, fs.ErrNotExist) {
		return baseline, fmt.Errorf("%w; create it with --update-baseline", err)
	}
	if err != nil {
		return baseline, err
	}
	err = json.Unmarshal(text, &baseline)
	switch {
	case baseline.Version > baselineVersion:
		return baseline, fmt.Errorf("%s: baseline version %d is newer than this poolguard reads; upgrade poolguard", path, baseline.Version)
	case err != nil || baseline.Version < 1 || baseline.Findings == nil:
		return baseline, fmt.Errorf("%s: is not a baseline file; name another, or delete it and run with --update-baseline", path)
	}
	return baseline, nil
}

func entryOf(f model.Finding, repository Repository) BaselineEntry {
	return BaselineEntry{repository.Path(f.Root), f.Environment, f.Address, f.Rule, f.Severity}
}

func canFail(f model.Finding) bool { return f.Silenced == "" && f.Severity != model.SeverityInfo }

// Mark sets Baselined on the findings that are listed. One that has become more severe is new.
func (b Baseline) Mark(result Result, repository Repository) {
	findings, roots := result.Findings, rootsByPath(result, repository)
	unused := map[BaselineEntry]int{}
	for _, entry := range b.Findings {
		unused[entry]++
	}
	for i, f := range findings {
		if !canFail(f) {
			continue
		}
		entry := entryOf(f, repository)
		candidates := []BaselineEntry{entry, entry.asError()}
		if !roots[entry.Root].all {
			// A run with --workspace or --var-file used to write no environment.
			entry.Environment = ""
			candidates = append(candidates, entry, entry.asError())
		}
		if found := slices.IndexFunc(candidates, func(e BaselineEntry) bool { return unused[e] > 0 }); found >= 0 {
			unused[candidates[found]]--
			findings[i].Baselined = true
		}
	}
}

func (e BaselineEntry) asError() BaselineEntry {
	e.Severity = model.SeverityError
	return e
}

// environments are those of a root module that a run has read. all means that it has no other.
type environments struct {
	read map[string]bool
	all  bool
}

func rootsByPath(result Result, repository Repository) map[string]environments {
	roots := map[string]environments{}
	for _, root := range result.Roots {
		path := repository.Path(root.Dir)
		read := map[string]bool{}
		maps.Copy(read, roots[path].read)
		for _, name := range root.Environments {
			read[name] = true
		}
		roots[path] = environments{read, roots[path].all || root.AllEnvironments}
	}
	return roots
}

// Updated returns a baseline of the result's findings. The entries of root modules and
// environments that may still exist, but were not read this time, are kept.
func (b Baseline) Updated(result Result, repository Repository) Baseline {
	roots := rootsByPath(result, repository)
	found := map[BaselineEntry]bool{}
	for _, f := range result.Findings {
		found[entryOf(f, repository)] = true
	}
	updated := Baseline{Version: baselineVersion, Findings: []BaselineEntry{}}
	for _, entry := range b.Findings {
		root := roots[entry.Root]
		if !root.all && !root.read[entry.Environment] && !found[entry] && isDir(repository.file(entry.Root)) {
			updated.Findings = append(updated.Findings, entry)
		}
	}
	for _, f := range result.Findings {
		if canFail(f) {
			updated.Findings = append(updated.Findings, entryOf(f, repository))
		}
	}
	slices.SortFunc(updated.Findings, func(a, b BaselineEntry) int {
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Environment, b.Environment), cmp.Compare(a.Address, b.Address),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Severity, b.Severity))
	})
	return updated
}

// Write replaces the file in one step.
func (b Baseline) Write(path string) error {
	text, err := json.MarshalIndent(b, "", "  ")
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(text, '\n'), os.FileMode(0o644))
}
