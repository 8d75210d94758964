package pools

import (
	"maps"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// filter is a query: every one of its terms must hold.
type filter struct {
	terms []term
	// mistake says why a term can match nothing, if one cannot.
	mistake string
}

type term struct {
	negated bool
	matches func(*model.Row) bool
}

var filterFields = map[string]func(*model.Row) string{
	"cloud":   func(r *model.Row) string { return string(r.Cloud) },
	"source":  func(r *model.Row) string { return r.Source },
	"cluster": func(r *model.Row) string { return r.Cluster.Name },
	"region":  func(r *model.Row) string { return r.Cluster.Region },
	"version": func(r *model.Row) string { return string(r.Version) },
	"state":   (*model.Row).StateWord,
}

var filterFlags = map[string]func(*model.Row) bool{
	"sick":       func(r *model.Row) bool { return r.Severity().Rank() > model.SeverityInfo.Rank() },
	"error":      func(r *model.Row) bool { return r.Severity() == model.SeverityError },
	"frozen":     func(r *model.Row) bool { return r.Frozen },
	"upgrading":  func(r *model.Row) bool { return r.StateWord() == string(model.StateUpgrading) },
	"stale":      func(r *model.Row) bool { return r.Stale },
	"pending":    func(r *model.Row) bool { return len(r.Pending) > 0 },
	"autoscaled": func(r *model.Row) bool { return r.Autoscaling == model.On },
	"readonly":   func(r *model.Row) bool { return r.ReadOnly != "" },
	"unchecked":  func(r *model.Row) bool { return !r.Declared() },
}

// FilterFields lists the words that can stand before a colon.
func FilterFields() string { return strings.Join(slices.Sorted(maps.Keys(filterFields)), " ") }

// FilterFlags lists the words that can follow "is:".
func FilterFlags() string { return strings.Join(slices.Sorted(maps.Keys(filterFlags)), " ") }

// parseFilter reads words such as `cluster:prod is:frozen !spot`. A value may be
// only begun, so that the rows narrow while it is typed.
func parseFilter(query string) (f filter) {
	for _, word := range strings.Fields(strings.ToLower(query)) {
		word, negated := strings.CutPrefix(word, "!")
		key, value, hasKey := strings.Cut(word, ":")
		matches := func(row *model.Row) bool { return mentions(row, word) }
		read, isField := filterFields[key]
		switch {
		case word == "", hasKey && value == "" && (isField || key == "is"):
			continue
		case hasKey && isField:
			matches = func(row *model.Row) bool { return strings.HasPrefix(strings.ToLower(read(row)), value) }
		case hasKey && key == "is":
			var known bool
			matches, known = flagsBeginning(value)
			if !known {
				f.mistake = "is: takes one of " + FilterFlags()
			}
		}
		f.terms = append(f.terms, term{negated: negated, matches: matches})
	}
	return f
}

func flagsBeginning(value string) (matches func(*model.Row) bool, known bool) {
	var tests []func(*model.Row) bool
	for name, test := range filterFlags {
		if strings.HasPrefix(name, value) {
			tests = append(tests, test)
		}
	}
	return func(row *model.Row) bool {
		return slices.ContainsFunc(tests, func(test func(*model.Row) bool) bool { return test(row) })
	}, len(tests) > 0
}

func mentions(row *model.Row, word string) bool {
	has := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	return has(row.Ref) || has(string(row.Version)) || has(row.StateWord()) ||
		slices.ContainsFunc(row.Health, func(h model.Health) bool { return has(h.Brief) || has(string(h.Reason)) })
}

func (f filter) keeps(row *model.Row) bool {
	for _, t := range f.terms {
		if t.matches(row) == t.negated {
			return false
		}
	}
	return true
}
