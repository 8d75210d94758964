// Package filter is the query language over pools, as in `cluster:prod is:frozen !spot`.
package filter

import (
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// Filter is a query: every one of its terms must hold. The zero value keeps every row.
type Filter struct {
	terms []term
	// Mistake says why a term can match nothing, if one cannot.
	Mistake string
	// Unfinished is a word that has nothing after its colon, and so was ignored.
	Unfinished string
}

type term struct {
	// key is what stands before the colon, if that is known.
	key     string
	negated bool
	matches func(*model.Row) bool
}

var fields = map[string]func(*model.Row) string{
	"cloud":   func(r *model.Row) string { return string(r.Cloud) },
	"source":  func(r *model.Row) string { return r.Source },
	"cluster": func(r *model.Row) string { return r.Cluster.Name },
	"region":  func(r *model.Row) string { return r.Cluster.Region },
	"version": func(r *model.Row) string { return string(r.Version) },
	"state":   (*model.Row).StateWord,
}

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

// Flags lists the words that can follow "is:".
func Flags() string { return strings.Join(slices.Sorted(maps.Keys(flags)), " ") }

// Parse reads a query. The value of a field or a flag may be only begun, so that the rows narrow while it is typed.
func Parse(query string) (f Filter) {
	for _, word := range strings.Fields(strings.ToLower(query)) {
		word, negated := strings.CutPrefix(word, "!")
		key, value, hasKey := strings.Cut(word, ":")
		read, isField := fields[key]
		hasKey = hasKey && (isField || key == "is" || key == "label")
		next := term{key: key, negated: negated}
		switch {
		case word == "":
			continue
		case hasKey && value == "":
			f.Unfinished = word
			continue
		case !hasKey:
			next.key, next.matches = "", func(row *model.Row) bool { return mentions(row, word) }
		case isField:
			next.matches = func(row *model.Row) bool { return strings.HasPrefix(strings.ToLower(read(row)), value) }
		case key == "label":
			next.matches = func(row *model.Row) bool { return hasLabel(row, value) }
		default:
			next.matches = f.flagsBeginning(value)
		}
		f.terms = append(f.terms, next)
	}
	return f
}

func (f *Filter) flagsBeginning(value string) func(*model.Row) bool {
	var tests []func(*model.Row) bool
	for name, test := range flags {
		if strings.HasPrefix(name, value) {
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
		hasLabel(row, word) ||
		slices.ContainsFunc(row.Health, func(h model.Health) bool { return has(h.Brief) || has(string(h.Reason)) })
}

// IsEmpty reports whether the filter has no terms.
func (f Filter) IsEmpty() bool { return len(f.terms) == 0 }

// Keeps reports whether a row matches.
func (f Filter) Keeps(row *model.Row) bool {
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
