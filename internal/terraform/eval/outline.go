package eval

import (
	"bytes"
	"slices"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Outline is what tells a root module from a library.
type Outline struct {
	// Calls are the directories that the module calls by a relative path.
	Calls             []string
	Backend, Provider bool
}

var outlineWords = [][]byte{[]byte(`".`), []byte(`backend`), []byte(`cloud {`), []byte(`provider "`), []byte(`"provider"`), []byte(`"cloud"`)}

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
	hasBlock := bytes.Contains(text, []byte("source")) || bytes.Contains(text, []byte("terraform")) || bytes.Contains(text, []byte("provider"))
	return hasBlock && slices.ContainsFunc(outlineWords, func(word []byte) bool { return bytes.Contains(text, word) })
}
