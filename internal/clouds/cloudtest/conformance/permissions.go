package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/sim"
)

var permissions = []scenario{{name: "the policies in the manual cover every call", test: policiesCoverEveryCall}}

// policiesCoverEveryCall goes by the simulator's routes: a client's call that is not among them fails the suite.
func policiesCoverEveryCall(t *trial) {
	readOnly, readWrite := t.policy("read-only"), t.policy("read-write")
	for _, route := range t.Account.Handler.(*sim.API).Routes {
		if route.Public {
			continue
		}
		equal(t, route.Name+" names its permissions", route.Needs != "", true)
		for permission := range strings.SplitSeq(route.Needs, ", ") {
			granted := regexp.MustCompile(`[\s",]` + regexp.QuoteMeta(permission) + `[\s",]`)
			equal(t, "the read-write policy grants "+permission+" for "+route.Name, granted.MatchString(readWrite), true)
			equal(t, "the read-only policy grants "+permission+" for "+route.Name, granted.MatchString(readOnly), !route.Write)
		}
	}
}

var comment = regexp.MustCompile(`(?m)#.*$`)

// policy returns a file of docs/policies without its comments.
func (t *trial) policy(access string) string {
	_, here, _, _ := runtime.Caller(0)
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(here), "../../../../docs/policies", string(t.Source.Cloud)+"-"+access+".*"))
	if len(paths) != 1 {
		t.T.Fatalf("want one %s policy for %s, found %v", access, t.Source.Cloud, paths)
	}
	text, err := os.ReadFile(paths[0])
	t.Must(err)
	switch filepath.Ext(paths[0]) {
	case ".json":
		t.Must(json.Unmarshal(text, new(any)))
	case ".yaml":
		t.Must(yaml.Unmarshal(text, new(any)))
	}
	return comment.ReplaceAllString(string(text), "")
}
