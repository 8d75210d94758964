// Package filter is the query language over pools, as in `cluster:prod is:frozen !spot`.
package filter

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Filter is a query: every one of its terms must hold. The zero value keeps every row.
type Filter struct {
	terms []term
	// Mistake says why a term cannot be understood, if one cannot. The filter then keeps no row.
	Mistake string
	// Unfinished is a word that has nothing after its colon, and so was ignored.
	Unfinished string
}

type term struct {
	// key is what stands before the colon, if that is known.
	key string
	// word is the term as it was typed.
	word    string
	negated bool
	matches func(*model.Row) bool
}

var fields = map[string]func(*model.Row) string{
	"cloud":   func(r *model.Row) string { return string(r.Cloud) },
	"source":  func(r *model.Row) string { return r.Source },
	"cluster": func(r *model.Row) string { return r.Cluster.Name },
	"region":  func(r *model.Row) string { return r.Cluster.Region },
	"version": func(r *model.Row) string { return string(r.Version) },
	"state":   stateOf,
}

// stateOf is "unknown" where a table shows the cloud's own word.
func stateOf(row *model.Row) string {
	if word := row.StateWord(); slices.Contains(states, word) {
		return word
	}
	return string(model.StateUnknown)
}

var states = []string{"busy", "degraded", "failed", "frozen", "ready", "stale", "stopped", "unknown", "upgrading"}

var flags = map[string]func(*model.Row) bool{
	"sick":        func(r *model.Row) bool { return r.Severity().Rank() > model.SeverityInfo.Rank() },
	"error":       func(r *model.Row) bool { return r.Severity() == model.SeverityError },
	"frozen":      func(r *model.Row) bool { return r.Frozen },
	"upgrading":   func(r *model.Row) bool { return r.StateWord() == string(model.StateUpgrading) },
	"stale":       func(r *model.Row) bool { return r.Stale },
	"pending":     func(r *model.Row) bool { return len(r.Pending) > 0 },
	"autoscaled":  func(r *model.Row) bool { return r.Autoscaling == model.On },
	"readonly":    func(r *model.Row) bool { return r.ReadOnly != "" },
	"unchecked":   func(r *model.Row) bool { return !r.Declared() },
	"karpenter":   func(r *model.Row) bool { return r.Manager == model.Karpenter },
	"newer-image": func(r *model.Row) bool { return r.NewerImage != "" },
}

// Fields lists the words that can stand before a colon.
func Fields() string { return strings.Join(slices.Sorted(maps.Keys(fields)), " ") + " label" }

func Flags() string { return strings.Join(slices.Sorted(maps.Keys(flags)), " ") }

// Parse reads a query. The value of a field or a flag may be only begun, so that the rows narrow while it is typed.
func Parse(query string) Filter { return parse(query, false) }

// ParseExact reads a query that chooses what to change: a name must match in whole, or by a glob.
func ParseExact(query string) Filter { return parse(query, true) }

// keyPattern is what stands before the colon of a mistyped key, and not within a name.
var keyPattern = regexp.MustCompile(`^[a-z-]+$`)

func parse(query string, exact bool) (f Filter) {
	for _, typed := range strings.Fields(strings.ToLower(query)) {
		word, negated := strings.CutPrefix(typed, "!")
		key, value, hasColon := strings.Cut(word, ":")
		if !hasColon || !keyPattern.MatchString(key) || key == "arn" { // EKS names its contexts by their ARNs
			key, value = "", word
		}
		if value == "" {
			f.Unfinished = typed
			continue
		}
		f.terms = append(f.terms, term{key: key, word: typed, negated: negated, matches: f.matcher(key, value, exact)})
	}
	return f
}

// matcher also notes a mistake in the term.
func (f *Filter) matcher(key, value string, exact bool) func(*model.Row) bool {
	read, isField := fields[key]
	isState := func(state string) bool {
		return matchesGlob(value, state) || (!exact && strings.HasPrefix(state, value))
	}
	if key == "state" && !slices.ContainsFunc(states, isState) {
		f.Mistake = fmt.Sprintf("there is no state %q; %s",
			value, model.Suggest(value, states, "the states are "+strings.Join(states, ", ")))
	}
	switch {
	case key == "is":
		return f.flagMatcher(value, exact)
	case key == "label":
		return func(row *model.Row) bool { return hasLabel(row, value) }
	case key == "" && exact:
		return func(row *model.Row) bool { return isNamed(row, value) }
	case key == "":
		return func(row *model.Row) bool { return mentions(row, value) }
	case key == "version" && exact && model.Version(value).Valid():
		return func(row *model.Row) bool { return row.Version.Matches(model.Version(value)) }
	case isField && exact:
		return func(row *model.Row) bool { return matchesGlob(value, read(row)) }
	case isField:
		return func(row *model.Row) bool { return strings.HasPrefix(strings.ToLower(read(row)), value) }
	}
	keys := append(strings.Fields(Fields()), "is")
	f.Mistake = fmt.Sprintf("there is no key %q; %s", key, model.Suggest(key, keys, "the keys are "+strings.Join(keys, ", ")))
	return func(*model.Row) bool { return false }
}

func (f *Filter) flagMatcher(value string, exact bool) func(*model.Row) bool {
	var tests []func(*model.Row) bool
	for name, test := range flags {
		if name == value || (!exact && strings.HasPrefix(name, value)) {
			tests = append(tests, test)
		}
	}
	if len(tests) == 0 {
		f.Mistake = "is: takes one of " + Flags()
	}
	return func(row *model.Row) bool {
		return slices.ContainsFunc(tests, func(test func(*model.Row) bool) bool { return test(row) })
	}
}

func matchesGlob(glob, name string) bool {
	matched, _ := path.Match(glob, strings.ToLower(name)) // a broken glob matches nothing, which Unmatched reports
	return matched
}

func isNamed(row *model.Row, glob string) bool {
	names := []string{
		row.Name, row.Cluster.Name, row.Source, string(row.Cloud), row.Ref, path.Dir(row.Ref), row.Cluster.Name + "/" + row.Name,
	}
	return hasLabel(row, glob) || slices.ContainsFunc(names, func(name string) bool { return matchesGlob(glob, name) })
}

// hasLabel takes KEY or KEY=VALUE. It matches whole words only, so that env=prod leaves env=prod-test alone.
func hasLabel(row *model.Row, wanted string) bool {
	wantedKey, wantedValue, _ := strings.Cut(wanted, "=")
	for key, value := range row.Labels {
		if strings.EqualFold(key, wantedKey) && (wantedValue == "" || strings.EqualFold(value, wantedValue)) {
			return true
		}
	}
	return false
}

func mentions(row *model.Row, word string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return has(row.Ref) || has(string(row.Version)) || has(row.StateWord()) || has(row.Manager) || string(row.Cloud) == word ||
		hasLabel(row, word) || hasNode(row, word) ||
		slices.ContainsFunc(row.Health, func(h model.Health) bool { return has(h.Brief) || has(string(h.Reason)) })
}

// hasNode wants a node's whole name, or a start that is long enough not to be a word of another meaning.
func hasNode(row *model.Row, word string) bool {
	const shortestStart = 8
	return slices.ContainsFunc(row.Nodes, func(node model.Node) bool {
		return node.Name == word || (len(word) >= shortestStart && strings.HasPrefix(node.Name, word))
	})
}

// IsEmpty reports whether the filter has no terms.
func (f Filter) IsEmpty() bool { return len(f.terms) == 0 }

// Keeps reports whether a row matches.
func (f Filter) Keeps(row *model.Row) bool {
	if f.Mistake != "" {
		return false
	}
	for _, t := range f.terms {
		if t.matches(row) == t.negated {
			return false
		}
	}
	return true
}

// Only returns the filter without the terms that have none of these keys.
func (f Filter) Only(keys ...string) Filter {
	return Filter{terms: slices.DeleteFunc(slices.Clone(f.terms), func(t term) bool { return !slices.Contains(keys, t.key) })}
}

// Lasting returns the terms that say where a pool is. Unlike its state, that does not change.
func (f Filter) Lasting() Filter { return f.Only("source", "cloud", "cluster", "region", "label") }

// Names returns Lasting and the plain words, which in an exact filter are names.
func (f Filter) Names() Filter { return f.Only("source", "cloud", "cluster", "region", "label", "") }

// Unmatched returns the first term that is about none of the rows, negated or not, and so is likely a typing mistake.
func (f Filter) Unmatched(rows []*model.Row) (word string, found bool) {
	for _, t := range f.terms {
		if !slices.ContainsFunc(rows, t.matches) {
			return t.word, true
		}
	}
	return "", false
}

// Spares reports whether a negated term names the row, as `!db` does.
func (f Filter) Spares(row *model.Row) bool {
	return slices.ContainsFunc(f.Names().terms, func(t term) bool { return t.negated && t.matches(row) })
}

// Misspelled returns the first plain word that is about none of the rows, and is close to the name of a pool or a cluster.
// Any other such word may be a reason that no pool has now.
func (f Filter) Misspelled(rows []*model.Row) (word string, found bool) {
	var names []string
	for _, row := range rows {
		names = append(names, row.Name, row.Cluster.Name, row.Ref)
	}
	for _, t := range f.Only("").terms {
		if !slices.ContainsFunc(rows, t.matches) && len(model.Nearest(strings.TrimPrefix(t.word, "!"), names)) > 0 {
			return t.word, true
		}
	}
	return "", false
}
