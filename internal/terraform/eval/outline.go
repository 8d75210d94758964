package eval

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Outline is what tells a root module from a library.
type Outline struct {
	// Calls are the directories that the module calls by a relative path.
	Calls             []string
	Backend, Provider bool
}

// outlineWords are in every file with a relative source, a backend or a provider block, in either syntax.
var outlineWords = []string{`"./`, `"../`, `".."`, `"."`, `".\\`, `"..\\`, `backend`, `cloud {`, `"cloud"`, `provider "`, `"provider"`}

// OutlineOf parses only those of a directory's files that can add to its outline,
// and passes over any that it cannot read. It is safe for concurrent use.
func OutlineOf(dir string) Outline {
	module := newModule(dir)
	primary, overrides, _ := configFiles(dir)
	for i, path := range slices.Concat(primary, overrides) {
		text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
		if err != nil || !mayAddToOutline(text) {
			continue
		}
		body, err := hclfile.Parse(path, text)
		if err != nil {
			continue
		}
		for _, block := range body.Blocks {
			// Loading the module reports a block that is wrong.
			_ = module.add(block, i >= len(primary))
		}
	}
	backend, path := module.Backend()
	return Outline{Calls: module.localCalls(), Backend: backend != "local" || path != "", Provider: len(module.providers) > 0}
}

func mayAddToOutline(text []byte) bool {
	return slices.ContainsFunc(outlineWords, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

var resourceOrCall = regexp.MustCompile(`(?m)^\W*(resource|module)\b|"(resource|module)"\s*:`)

// MayDeclareResources is false for a directory whose files hold no resource and no module call.
func MayDeclareResources(dir string) bool {
	primary, _, _ := configFiles(dir)
	return slices.ContainsFunc(primary, func(path string) bool {
		text, err := hclfile.ReadText(path, hclfile.MaxFileBytes)
		return err != nil || resourceOrCall.Match(text)
	})
}
