package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// annotation is the findings of one rule on one line, worst first.
type annotation struct {
	// Place is relative to the top of the repository.
	model.Place
	findings []model.Finding
}

// annotations groups the findings, so that a line which many root modules call is marked once.
func (c Checked) annotations() []*annotation {
	type key struct {
		model.Place
		rule                model.Rule
		silenced, baselined bool
	}
	var all []*annotation
	byKey := map[key]*annotation{}
	for _, f := range c.Findings {
		if f.Minor {
			continue
		}
		k := key{model.Place{File: c.path(f.File), Line: f.Line}, f.Rule, f.Silenced != "", f.Baselined}
		if byKey[k] == nil {
			byKey[k] = &annotation{Place: k.Place}
			all = append(all, byKey[k])
		}
		byKey[k].findings = append(byKey[k].findings, f)
	}
	return all
}

func (c Checked) path(file string) string {
	if c.RepositoryPath == nil {
		return filepath.ToSlash(file)
	}
	return c.RepositoryPath(file)
}

// message is an annotation as one text, for formats that have no field for its parts.
func (c Checked) message(a *annotation) string {
	const othersShown = 10
	first, others := a.findings[0], a.findings[1:]
	text := joinWords(": ", c.subject(first, len(others) > 0), first.Pool, Consequence(first), first.Message)
	if first.Fix != "" {
		text += "\nFix:\n" + first.Fix
	}
	if len(others) == 0 {
		return text
	}
	lines := []string{text, fmt.Sprintf("This line has %d more like it:", len(others))}
	for _, f := range others[:min(len(others), othersShown)] {
		lines = append(lines, joinWords(": ", c.subject(f, true), f.Pool, Consequence(f)))
	}
	return strings.Join(lines, "\n") + model.AndMore(len(others)-othersShown)
}

func (c Checked) subject(f model.Finding, withRoot bool) string {
	subject := f.Address
	if withRoot {
		subject += " in " + c.path(f.Root)
	}
	return subject + environmentSuffix(f.Environment)
}

// firstAddress does not depend on the order or the severity of the findings.
func (a *annotation) firstAddress() string {
	return slices.MinFunc(a.findings, func(x, y model.Finding) int { return strings.Compare(x.Address, y.Address) }).Address
}
