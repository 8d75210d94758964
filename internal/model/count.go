// Package model holds the words that every other package shares. It is pure
// and imports nothing of ours.
package model

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Count is a number of nodes that may be unknown. The zero value is unknown,
// so a count that nobody filled in can never pass for zero nodes.
type Count struct {
	n     int
	known bool
}

// Known returns the count n.
func Known(n int) Count { return Count{n: n, known: true} }

// MostNodes is far above any cloud's limit for a pool.
const MostNodes = 100_000

// ParseCount reads a count that an operator typed.
func ParseCount(text string) (Count, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > MostNodes {
		return Count{}, fmt.Errorf("expected a whole number from 0 to %d", MostNodes)
	}
	return Known(n), nil
}

// Get returns the count and whether it is known.
func (c Count) Get() (int, bool) { return c.n, c.known }

// IsKnown reports whether the count was read.
func (c Count) IsKnown() bool { return c.known }

// Or returns the count, or fallback when it is unknown.
func (c Count) Or(fallback int) int {
	if c.known {
		return c.n
	}
	return fallback
}

// Below reports whether both counts are known and c is the smaller.
func (c Count) Below(other Count) bool { return c.known && other.known && c.n < other.n }

func (c Count) String() string {
	if !c.known {
		return "?"
	}
	return strconv.Itoa(c.n)
}

// MarshalJSON writes null for an unknown count.
func (c Count) MarshalJSON() ([]byte, error) {
	if !c.known {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(c.n), 10), nil
}

// UnmarshalJSON reads a whole number that is not negative, or null.
func (c *Count) UnmarshalJSON(data []byte) error {
	var n *int
	if err := json.Unmarshal(data, &n); err != nil || (n != nil && *n < 0) {
		return fmt.Errorf("a node count must be a whole number from 0 up, or null, not %.40s", data)
	}
	*c = Count{}
	if n != nil {
		*c = Known(*n)
	}
	return nil
}

// Switch is a setting that is on, off or not known.
type Switch uint8

// The positions of a Switch.
const (
	SwitchUnknown Switch = iota
	Off
	On
)

// SwitchOf returns On or Off.
func SwitchOf(on bool) Switch {
	if on {
		return On
	}
	return Off
}

// MarshalJSON writes true, false or null.
func (s Switch) MarshalJSON() ([]byte, error) {
	if s == SwitchUnknown {
		return []byte("null"), nil
	}
	return json.Marshal(s == On)
}

// UnmarshalJSON reads true, false or null.
func (s *Switch) UnmarshalJSON(data []byte) error {
	var on *bool
	if err := json.Unmarshal(data, &on); err != nil {
		return fmt.Errorf("expected true, false or null, not %.40s", data)
	}
	*s = SwitchUnknown
	if on != nil {
		*s = SwitchOf(*on)
	}
	return nil
}

// Plural counts things in words: "1 node", "2 nodes".
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// AndMore ends a list that was cut short by n items.
func AndMore(n int) string {
	if n <= 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}

// ListSome joins the first few names, and counts the rest.
func ListSome(names []string, most int) string {
	return strings.Join(names[:min(len(names), most)], ", ") + AndMore(len(names)-most)
}

// Lower returns the smaller of two counts, or the one that is known.
func (c Count) Lower(other Count) Count {
	if !c.known || other.Below(c) {
		return other
	}
	return c
}
