package state

import (
	"iter"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/eval"
)

// Prefixes yields an address and each start of it that ends before a dot or a
// key, shortest first.
func Prefixes(address string) iter.Seq[string] {
	return func(yield func(string) bool) {
		quoted := false
		for i := 0; i < len(address); i++ {
			switch c := address[i]; {
			case c == '\\':
				i++
			case c == '"':
				quoted = !quoted
			case !quoted && (c == '.' || c == '['):
				if more := yield(address[:i]); !more {
					return
				}
			}
		}
		yield(address)
	}
}

// WithoutKeys drops every instance key from an address.
func WithoutKeys(address string) string {
	var plain strings.Builder
	done := 0
	for prefix := range Prefixes(address) {
		if step := prefix[done:]; !strings.HasPrefix(step, "[") {
			plain.WriteString(step)
		}
		done = len(prefix)
	}
	return plain.String()
}

// Move renames the instances as the moved blocks ask, following chains.
func (s *State) Move(moves []eval.Move) {
	if len(moves) == 0 {
		return
	}
	targets := make(map[string]string, len(moves))
	for _, move := range moves {
		targets[move.From] = move.To
	}
	for _, resource := range s.Resources {
		address := resource.Address
		// Each move applies once at most, which also ends a cycle.
		for range moves {
			next := moveOnce(address, targets)
			if next == address {
				break
			}
			address = next
		}
		if _, taken := s.byAddress[address]; !taken {
			delete(s.byAddress, resource.Address)
			resource.Address = address
			s.byAddress[address] = resource
		}
	}
}

func moveOnce(address string, targets map[string]string) string {
	for from := range Prefixes(address) {
		to, ok := targets[from]
		rest := address[len(from):]
		// A move to one instance takes only the instance that has no key.
		if ok && (!strings.HasPrefix(rest, "[") || !strings.HasSuffix(to, "]")) {
			return to + rest
		}
	}
	return address
}
