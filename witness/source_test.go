package witness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
)

// vendorSource is the text of a client that is too large to compile for one or two calls.
// It is a weaker witness: it shows that the vendor has each name, but not where.
type vendorSource string

func readSource(t *testing.T, module string, patterns ...string) vendorSource {
	var text strings.Builder
	dir := download(t, module).Dir
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(dir, pattern))
		for _, path := range paths {
			content, err := os.ReadFile(path)
			must(t, err)
			text.Write(content)
		}
	}
	return vendorSource(text.String())
}

var wireName = regexp.MustCompile(`<([a-z]\w*)>|"(\w+)":`)

func (s vendorSource) check(exchange cloudtest.Exchange) (problems []error) {
	if !succeeded(exchange) {
		return nil
	}
	wanted := map[string]bool{}
	for _, match := range wireName.FindAllStringSubmatch(string(exchange.Payload)+string(exchange.Reply), -1) {
		wanted[match[1]+match[2]] = true
	}
	if version := exchange.Request.URL.Query().Get("api-version"); version != "" {
		wanted[version] = true
	}
	for name := range wanted {
		if !strings.Contains(string(s), `"`+name+`"`) {
			problems = append(problems, fmt.Errorf("the vendor's client does not have the name %s", name))
		}
	}
	return problems
}

// orSources lets sources judge the calls that they are listed for, and witness the rest.
func orSources(witness func(cloudtest.Exchange) []error, sources map[string]vendorSource) func(cloudtest.Exchange) []error {
	return func(exchange cloudtest.Exchange) []error {
		if source, listed := sources[exchange.Call]; listed {
			return source.check(exchange)
		}
		return witness(exchange)
	}
}
