package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
)

// Kind is a kind of source that a file may name.
type Kind struct {
	Cloud model.Cloud
	// Keys are those that it takes beside commonKeys.
	Keys []string
	// Sample is an entry for the comments of a first file.
	Sample string
	// HasNoAccounts means that no misplaced key can lead to another account.
	HasNoAccounts bool
}

var (
	commonKeys = []string{"cloud", "name", "readOnly", "clusterContexts", "autoscalerStatus", "labels", "clusters"}
	// loginKeys choose the credentials, and scopeKeys the accounts that those are used on.
	loginKeys = []string{"tokenEnv", "apiKeyEnv", "profile", "credentialsFile"}
	scopeKeys = []string{"projects", "subscriptions"}
)

// checkKeys looks for keys of other clouds. If ignoring one could lead to
// another account than was meant, the source gets a Problem. Others only warn.
func (s *Source) checkKeys(kind Kind, node yaml.Node) (warnings []string) {
	used, own := s.usedKeys(), strings.Join(kind.Keys, ", ")
	for _, key := range used {
		if slices.Contains(commonKeys, key) || slices.Contains(kind.Keys, key) {
			continue
		}
		mistake := fmt.Sprintf("line %d: %s is not a key of %s, whose keys are %s", lineOfKey(node, key), key, s.Cloud, own)
		if kind.choosesAccount(key, used) {
			const consequence = "; nothing is sent until it is corrected, since the default login may be another account's"
			s.Problem = cmp.Or(s.Problem, mistake+consequence)
			continue
		}
		warnings = append(warnings, mistake+"; it is ignored")
	}
	return warnings
}

func (k Kind) choosesAccount(misplaced string, used []string) bool {
	usesDefaultScope := slices.ContainsFunc(k.Keys, func(key string) bool {
		return slices.Contains(scopeKeys, key) && !slices.Contains(used, key)
	})
	return !k.HasNoAccounts && (slices.Contains(loginKeys, misplaced) || (slices.Contains(scopeKeys, misplaced) && usesDefaultScope))
}

func (s *Source) usedKeys() (keys []string) {
	for field, value := range reflect.ValueOf(*s).Fields() {
		if key := keyOf(field); key != "-" && !value.IsZero() {
			keys = append(keys, key)
		}
	}
	return keys
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}

// lineOfKey falls back to the entry's line for a key that was merged in from an anchor.
func lineOfKey(entry yaml.Node, key string) int {
	for pair := range slices.Chunk(entry.Content, 2) {
		if pair[0].Value == key {
			return pair[0].Line
		}
	}
	return entry.Line
}
