package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

const maxSuggestions = 3

// Nearest returns the few names that a mistyped word may have meant, best
// first. A name with slashes is also compared by each of its tails.
func Nearest(word string, names []string) []string {
	word = strings.ToLower(word)
	distances := map[string]int{}
	var near []string
	for _, name := range names {
		if distance := tailDistance(word, strings.ToLower(name)); distance <= max(2, len(word)/4) {
			distances[name] = distance
			near = append(near, name)
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(a, b)) })
	return near[:min(len(near), maxSuggestions)]
}

// Suggest formats the result of Nearest, or returns otherwise if there is none.
func Suggest(word string, names []string, otherwise string) string {
	if near := Nearest(word, names); len(near) > 0 {
		return "did you mean " + strings.Join(near, " or ") + "?"
	}
	return otherwise
}

func tailDistance(word, name string) int {
	distance := levenshtein.Distance(word, name, nil)
	if len(word) >= 3 && strings.HasPrefix(name, word) {
		distance = min(distance, 2)
	}
	if _, tail, found := strings.Cut(name, "/"); found {
		return min(distance, tailDistance(word, tail))
	}
	return distance
}
