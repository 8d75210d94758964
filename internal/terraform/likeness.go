package terraform

import (
	"slices"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// likeness is how a configured value compares with the provider's spelling of it in a state.
type likeness uint8

const (
	same likeness = iota
	reordered
	different
)

// likenessOf takes two known values. ignored picks the keys of a map that do not count.
func likenessOf(argument *catalog.Argument, value, old tfvalue.Value, ignored func(key string) bool) likeness {
	value, old = value.Decoded(), old.Decoded()
	entryDiffers := func(key string) bool { return !ignored(key) && !value.At(key).Equal(old.At(key)) }
	wanted, recorded := value.Strings(), old.Strings()
	keys := slices.Concat(value.Keys(), old.Keys())
	switch {
	case len(keys) > 0:
		return differentIf(slices.ContainsFunc(keys, entryDiffers))
	case argument.Compare == catalog.AsScopes && slices.ContainsFunc(wanted, isAlias):
		return differentIf(hasNewEntry(slices.DeleteFunc(wanted, isAlias), recorded))
	case !sameValues(wanted, recorded):
		return different
	case len(wanted) < 2 || argument.Unordered || slices.EqualFunc(wanted, recorded, strings.EqualFold):
		return same
	case argument.Compare == catalog.InOrder:
		return different
	}
	return reordered
}

// hasMoreEntries can tell that of a list whose entries are not all known.
func hasMoreEntries(value, old tfvalue.Value) bool {
	return len(old.Elements()) > 0 && len(value.Elements()) > len(old.Elements())
}

func differentIf(differs bool) likeness {
	if differs {
		return different
	}
	return same
}

func joined(value tfvalue.Value) string { return strings.Join(value.Strings(), ",") }

// isEmpty is true of null, "", [] and {}.
func isEmpty(value tfvalue.Value) bool {
	return value.Known() && strings.Join(value.Strings(), "") == ""
}

// isZero is also true of 0 and false, which a state holds for an argument that was never set.
func isZero(value tfvalue.Value) bool {
	text, _ := value.Text()
	return isEmpty(value) || text == "0" || text == "false"
}

func isDefault(argument *catalog.Argument, value tfvalue.Value) bool {
	text, _ := value.Text()
	return argument.Default != "" && text != "" && sameValues([]string{text}, []string{argument.Default})
}

// isAlias knows a scope's short name, which the provider expands by a table of its own.
func isAlias(scope string) bool { return !strings.HasPrefix(scope, "https://") }

func hasNewEntry(wanted, recorded []string) bool {
	return slices.ContainsFunc(wanted, func(entry string) bool { return entry != "" && !slices.Contains(recorded, entry) })
}

// endsIn reports whether a path or a URL ends in a shorter form of itself, or a range in its netmask.
func endsIn(long, short string) bool {
	return strings.HasSuffix("/"+strings.ToLower(long), "/"+strings.TrimPrefix(strings.ToLower(short), "/"))
}

// sameValues ignores order and case, and takes a name for the path that ends in it.
func sameValues(a, b []string) bool {
	if len(a) == 1 && len(b) == 1 {
		first, second := strings.TrimSpace(a[0]), strings.TrimSpace(b[0])
		return endsIn(first, second) || endsIn(second, first)
	}
	normal := func(texts []string) []string {
		lower := make([]string, len(texts))
		for i, text := range texts {
			lower[i] = strings.ToLower(text)
		}
		slices.Sort(lower)
		return slices.Compact(lower)
	}
	return slices.Equal(normal(a), normal(b))
}

// literal writes a plain value or a list of them in HCL.
func literal(value tfvalue.Value) string {
	if len(value.Keys()) > 0 {
		// A map, such as a node's metadata, may hold anything.
		return ""
	}
	if _, isList := value.Len(); isList {
		items := value.Strings()
		for i, item := range items {
			items[i] = quote(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	text, _ := value.Text()
	if n, ok := value.Int(); (ok && strconv.Itoa(n) == text) || text == "true" || text == "false" {
		return text
	}
	return quote(text)
}

func quote(text string) string { return strings.Trim(eval.KeySuffix(text), "[]") }
