package estate

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar"
)

// Exclusions are the patterns of --exclude. The zero value excludes nothing.
type Exclusions struct {
	patterns []string
	top      string
}

// ParseExclusions checks the patterns. One without a slash matches a name at any depth.
func ParseExclusions(patterns []string) (Exclusions, error) {
	var parsed Exclusions
	for _, given := range patterns {
		pattern := strings.TrimSuffix(filepath.ToSlash(given), "/")
		_, err := path.Match(pattern, "")
		if err != nil || pattern == "" || strings.Count(pattern, "{") != strings.Count(pattern, "}") {
			return parsed, fmt.Errorf("--exclude %q is not a pattern; use *, **, ?, [a-z] and {a,b}, as in 'examples/**'", given)
		}
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		parsed.patterns = append(parsed.patterns, strings.TrimSuffix(path.Clean(pattern), "/**"))
	}
	return parsed, nil
}

// Under returns exclusions whose patterns may start at top as well as at the current directory.
func (e Exclusions) Under(top string) Exclusions {
	e.top = top
	return e
}

// Any reports whether there is a pattern.
func (e Exclusions) Any() bool { return len(e.patterns) > 0 }

func (e Exclusions) matches(name string) bool {
	if len(e.patterns) == 0 {
		return false
	}
	spellings := []string{filepath.ToSlash(name)}
	absolute, _ := filepath.Abs(name)
	for _, base := range []string{e.top, "."} {
		if base, err := filepath.Abs(base); err == nil && Contains(base, absolute) {
			spellings = append(spellings, path.Join(steps(base, absolute)...))
		}
	}
	return slices.ContainsFunc(e.patterns, func(pattern string) bool {
		return slices.ContainsFunc(spellings, func(spelling string) bool {
			matched, _ := doublestar.Match(pattern, spelling)
			return matched
		})
	})
}

// File reports whether a file is excluded by itself. A module in an excluded
// directory is still read for the root modules that call it.
func (e Exclusions) File(name string) bool { return e.matches(name) && !e.matches(filepath.Dir(name)) }
