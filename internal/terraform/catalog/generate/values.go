package main

import (
	"context"
	"log"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zclconf/go-cty/cty"
)

func firstValue(kind cty.Type) any {
	switch kind {
	case cty.Bool:
		return true
	case cty.Number:
		return 2.0
	case cty.String:
		return "abc"
	}
	return unknownValue
}

// findValidValues has the provider validate a configuration for each argument, and learns from its errors until they end.
func findValidValues(ctx context.Context, tf *tofu, arguments []*argument) error {
	const mostRounds = 10
	type lesson struct {
		argument *argument
		text     string
	}
	for range mostRounds {
		configs := make([]config, len(arguments))
		for i, a := range arguments {
			configs[i] = configWith(a)
		}
		failures, err := tf.validate(ctx, configs)
		if err != nil {
			return err
		}
		log.Printf("validated %d arguments: %d errors", len(arguments), len(failures))
		learnt := map[lesson]bool{}
		var again []*argument
		for _, f := range failures {
			a := configs[f.config].blamed(f)
			key := lesson{a, f.text}
			learnt[key] = learnt[key] || a.learn(f.text, configs[f.config].set[a])
			if learnt[key] && !slices.Contains(again, arguments[f.config]) {
				again = append(again, arguments[f.config])
			}
		}
		if len(again) == 0 {
			break
		}
		arguments = again
	}
	return nil
}

// blamed finds the attribute by its name where the error points only at a block, as it does inside a set.
func (c config) blamed(f failure) *argument {
	words := strings.FieldsFunc(f.text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, a := range slices.Backward(f.argument.descendants()) {
		if c.has(a) && a.attribute != nil && slices.Contains(words[:min(len(words), 20)], a.name) {
			return a
		}
	}
	return f.argument
}

var (
	groupError    = regexp.MustCompile(`"([\w.]+)": (only one|one|all) of ` + "`([\\w.,]+)`")
	conflictError = regexp.MustCompile(`"([\w.]+)": conflicts with ([\w.]+)`)
)

// learn reports whether an error has taught anything.
func (a *argument) learn(text string, refused any) bool {
	resource := a.resource()
	if match := conflictError.FindStringSubmatch(text); match != nil {
		first, second := resource.find(match[1]), resource.find(match[2])
		return first != nil && second != nil && addTo(&first.conflicts, second)
	}
	if match := groupError.FindStringSubmatch(text); match != nil {
		return resource.learnGroup(match[1], match[2], strings.Split(match[3], ","))
	}
	if a.attribute == nil || refused == unknownValue {
		return false
	}
	if refused != a.value {
		// Another error of this round has changed it already.
		return true
	}
	a.tried = append(a.tried, a.value)
	guesses := slices.DeleteFunc(a.guesses(text), func(guess any) bool { return slices.Contains(a.tried, guess) })
	a.value, a.other = unknownValue, nil
	if len(guesses) > 0 {
		a.value = guesses[0]
	}
	if len(guesses) > 1 && enumError.MatchString(text) {
		a.other = guesses[1]
	}
	return true
}

func (a *argument) learnGroup(subject, quantity string, paths []string) bool {
	var group []*argument
	for _, path := range paths {
		group = append(group, a.find(path))
	}
	about := a.find(subject)
	if about == nil || slices.Contains(group, nil) {
		return false
	}
	if quantity == "all" {
		return addTo(&about.needs, group...)
	}
	block := about.parent
	if !slices.ContainsFunc(block.choices, func(known []*argument) bool { return slices.Equal(known, group) }) {
		block.choices = append(block.choices, group)
	}
	return quantity == "one"
}

func addTo(list *[]*argument, more ...*argument) (grown bool) {
	for _, a := range more {
		if !slices.Contains(*list, a) {
			*list = append(*list, a)
			grown = true
		}
	}
	return grown
}

var (
	enumError   = regexp.MustCompile(`one of \[([^\]]+)\]`)
	lowerBound  = regexp.MustCompile(`(?:range \(|at least \(?|between )(-?[\d.]*\d)`)
	exampleOfID = regexp.MustCompile(`> (/subscriptions/\S+)`)
)

const clusterType = "Microsoft.ContainerService/managedClusters"

// formats are tried where an error names them.
var formats = []struct {
	named *regexp.Regexp
	value string
}{
	{regexp.MustCompile(`\bARN\b`), "arn:aws:iam::123456789012:role/abc"},
	{regexp.MustCompile(`Cluster ID`), "/subscriptions/" + anyUUID + "/resourceGroups/abc/providers/" + clusterType + "/abc"},
	{regexp.MustCompile(`(?i)cidr`), "10.8.0.0/20"},
	{regexp.MustCompile(`IPv4|IP address`), "10.8.0.10"},
	{regexp.MustCompile(`(?i)uuid`), anyUUID},
	{regexp.MustCompile(`RFC ?3339|parsing time`), "2030-01-01T00:00:00Z"},
	{regexp.MustCompile(`(?i)duration`), "600s"},
	{regexp.MustCompile(`HH:mm`), "03:00"},
	{regexp.MustCompile(`(?i)base64`), "YWJj"},
	{regexp.MustCompile(`(?i)json`), "{}"},
	{regexp.MustCompile(`(?i)region`), "eu-west-2"},
	{regexp.MustCompile(`'lt-'`), "lt-0123456789abcdef0"},
}

func (a *argument) guesses(text string) []any {
	var words []string
	if match := enumError.FindStringSubmatch(text); match != nil {
		words = strings.FieldsFunc(match[1], func(r rune) bool { return strings.ContainsRune(`", `, r) })
		words = slices.DeleteFunc(words, func(word string) bool { return strings.HasSuffix(word, "UNSPECIFIED") })
	}
	for _, pattern := range []*regexp.Regexp{lowerBound, exampleOfID} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			words = append(words, match[1])
		}
	}
	for _, format := range formats {
		if format.named.MatchString(text) {
			words = append(words, format.value)
		}
	}
	var guesses []any
	for _, word := range words {
		number, err := strconv.ParseFloat(word, 64)
		if a.elementType() == cty.String {
			guesses = append(guesses, word)
		} else if err == nil && number != 0 {
			guesses = append(guesses, number)
		}
	}
	return guesses
}

// otherValue is for a state, which no provider validates.
func (a *argument) otherValue() any {
	if a.other != nil {
		return a.other
	}
	if number, isNumber := a.value.(float64); isNumber {
		return number + 1
	}
	switch text, _ := a.value.(string); {
	case a.elementType() == cty.Number:
		return 1.0
	case a.elementType() == cty.Bool:
		return true
	case text == unknownValue:
		return "xyz"
	case strings.HasPrefix(text, "10.8."):
		return strings.Replace(text, "10.8.", "10.9.", 1)
	default:
		return text + "x"
	}
}
