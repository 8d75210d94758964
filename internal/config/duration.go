package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Duration is a length of time written as in Go, or with days first: 30s, 2m, 1d12h.
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d{1,4})d`)

// UnmarshalYAML refuses a bare number, whose unit would be a guess.
func (d *Duration) UnmarshalYAML(node *yaml.Node) error {
	inHours := leadingDays.ReplaceAllStringFunc(strings.ToLower(node.Value), func(days string) string {
		count, _ := strconv.Atoi(strings.TrimSuffix(days, "d")) // the pattern has only digits
		return strconv.Itoa(24*count) + "h"
	})
	parsed, err := time.ParseDuration(inHours)
	if err != nil || parsed <= 0 {
		return fmt.Errorf("line %d: %q is not a length of time; write it like 30s, 2m or 1d", node.Line, node.Value)
	}
	*d = Duration(parsed)
	return nil
}

// MarshalYAML writes what UnmarshalYAML reads.
func (d Duration) MarshalYAML() (any, error) { return time.Duration(d).String(), nil }
