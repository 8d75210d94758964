package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

var known = []Kind{
	{Cloud: "ionos", Keys: []string{"endpoint", "tokenEnv", "profile"}},
	{Cloud: "eks", Keys: []string{"profile", "regions"}},
	{Cloud: "gke", Keys: []string{"projects"}},
	{Cloud: "ibm", Keys: []string{"apiKeyEnv"}},
	{Cloud: "kube", Keys: []string{"contexts"}, HasNoAccounts: true},
}

func TestVersion1Opens(t *testing.T) {
	t.Setenv("HOME", "/home/op")
	got, err := Load("testdata/config-v1.yaml", known)
	if err != nil {
		t.Fatal(err)
	}
	want := Config{
		Version: 1, Refresh: Duration(30 * time.Second), Theme: "light", Path: "testdata/config-v1.yaml",
		Sources: []Source{
			{Cloud: "ionos", Name: "prod", TokenEnv: "IONOS_PROD_TOKEN"},
			{Cloud: "eks", Name: "eks", Profile: "prod", Regions: []string{"eu-west-1"}, ReadOnly: true},
			{Cloud: "gke", Name: "gke", Projects: []string{"acme"}, ClusterContexts: map[string]string{"shop": "shop-via-bastion"}},
			{Cloud: "ibm", Name: "ibm", APIKeyEnv: "IC_API_KEY"},
			{Cloud: "kube", Name: "kube", Contexts: []string{"lab"}},
		},
		Terraform: []Terraform{
			{Dir: "/home/op/infra/prod", VarFiles: []string{"prod.tfvars"}, Workspace: "prod"},
			{Dir: "testdata/shop", StateCommand: []string{"terraform", "state", "pull"}},
		},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAWindowsFileReadsLikeACleanOne(t *testing.T) {
	got, err := Parse([]byte("\ufeffsources:\r\n  - cloud: IONOS\r\nreadOnly: True\r\n"), known)
	if want := (Config{Sources: []Source{{Cloud: "ionos", Name: "ionos"}}, ReadOnly: true}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestMistakesNameTheirLineAndTheNextStep(t *testing.T) {
	for text, want := range map[string]string{
		"sources:\n  - cloud: eks\n    regoins: [a]\n": `line 3: unknown key "regoins"; did you mean regions?`,
		"readonly: true\n": `line 1: unknown key "readonly"; did you mean readOnly?`,
		"sources:\n  - cloud: eks\n    regions: s3cret\n":    "line 3: expected a list, like [a, b]",
		"sources:\n  - {cloud: eks}\n  - {cloud: aws}\n":     `line 3: cloud "aws" is not known; use one of ionos, eks`,
		"sources:\n  - {cloud: eks}\n  - {cloud: eks}\n":     `line 3: two sources are named "eks"`,
		"sources:\n  - {cloud: eks, name: a/b}\n":            "line 2: the name",
		"sources:\n  - {cloud: ionos, tokenEnv: s3cret.x}\n": "line 2: tokenEnv and apiKeyEnv take the name",
		"sources:\n  - {cloud: ionos, endpoint: host}\n":     "line 2: an endpoint must be a URL",
		"terraform:\n  - {workspace: prod}\n":                "line 2: a terraform entry needs a `dir`",
		"refresh: 30\n":                                      "line 1: \"30\" is not a length of time",
		"version: 2\n":                                       "upgrade poolguard",
		"theme: dark\n---\nreadOnly: true\n":                 "line 2: a second YAML document would be ignored",
		"sources: [\n":                                       "line 1",
	} {
		_, err := Parse([]byte(text), known)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v, want %q and no secret", text, err, want)
		}
	}
}

func TestOnlyAFileThatNobodyNamedMayBeMissing(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("POOLGUARD_CONFIG", "")
	if err := Create(filepath.Join("poolguard", "config.yaml"), "", Config{ReadOnly: true}, known); err != nil {
		t.Fatal(err)
	}
	if got, err := Load("", known); err != nil || got.Path != "" {
		t.Errorf("a file in the working directory was read: %+v, %v", got, err)
	}
	t.Setenv("POOLGUARD_CONFIG", "absent.yaml")
	if _, err := Load("", known); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a named file that is missing", err)
	}
}

func TestAHugeFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, make([]byte, largestFile+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, known); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAKeyOfAnotherCloudStopsTheSourceOnlyIfItCouldChangeTheAccount(t *testing.T) {
	for entry, stops := range map[string]bool{
		"cloud: ionos\n    apiKeyEnv: X":                        true,
		"cloud: eks\n    tokenEnv: X":                           true,
		"cloud: ibm\n    profile: staging":                      true,
		"cloud: gke\n    subscriptions: [a]":                    true,
		"cloud: gke\n    subscriptions: [a]\n    projects: [b]": false,
		"cloud: ionos\n    regions: [a]":                        false,
		"cloud: kube\n    profile: staging":                     false,
	} {
		got, err := Parse([]byte("sources:\n  - "+entry), known)
		if err != nil {
			t.Fatal(err)
		}
		problem := got.Sources[0].Problem
		if (problem != "") != stops || !strings.HasPrefix(problem+strings.Join(got.Warnings, ""), "line 3: ") {
			t.Errorf("%q: got the problem %q and the warnings %q", entry, problem, got.Warnings)
		}
	}
}

func TestAFileOfTheWrongFormGetsAShortErrorThatQuotesNoValue(t *testing.T) {
	for _, test := range []struct{ text, want string }{
		{"readOnly: s3cret", "line 1: expected true or false"},
		{"version: s3cret", "line 1: expected a whole number"},
		{"theme: [s3cret]", "line 1: expected one value, not a list or a map"},
		{"sources: [{cloud: {a: s3cret}}]", "line 1: expected one value, not a list or a map"},
		{"sources: s3cret", "line 1: expected a list, like [a, b]"},
		{"sources: |\n  s3cret\n  more", "line 1: expected a list, like [a, b]"},
		{"operator: !vault s3cret", "line 1: YAML drops a word that begins with ! as a tag; put the value in quotes"},
		{"version: 1.9", "line 1: expected a whole number"},
		{strings.Repeat("theme: a\n", 20_000), `line 2: the key "theme" is on line 1 already; keep one`},
		{"theme: dark\n---\n\tx", "line 3: found character that cannot start any token; it must be plain YAML, indented with spaces"},
		{"sources: [{cloud: eks, labels: {" + manyKeys(50_000, ",") + "}}]", "line 1: a map takes at most 5000 keys"},
		{"sources: [s3cret]", "line 1: expected a map, like {key: value}"},
		{"s3cret", "line 1: expected a map, like {key: value}"},
		{"terraform: [{dri: a}]", `line 1: unknown key "dri"; did you mean dir?`},
		{"version: a\nreadOnly: b", "line 1: expected a whole number; line 2: expected true or false"},
		{"sources:\n\t- a", "line 2: found character that cannot start any token; it must be plain YAML, indented with spaces"},
	} {
		if _, err := Parse([]byte(test.text), known); err == nil || err.Error() != test.want {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func manyKeys(count int, separator string) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, "k%d: v%s", n, separator)
	}
	return text.String()
}

func TestOnlyTheFirstFewUnknownKeysAreNamed(t *testing.T) {
	_, err := Parse([]byte(manyKeys(50_000, "\n")), known)
	if err == nil || strings.Count(err.Error(), "unknown key") != mistakesShown {
		t.Errorf("got %v", err)
	}
}

func TestAnchorsAndDaysAreRead(t *testing.T) {
	got, err := Parse([]byte("refresh: 1d12h\nsources:\n- &eks {cloud: eks, profile: p}\n- {<<: *eks, name: other}\n"), known)
	if err != nil || got.Refresh != Duration(36*time.Hour) || got.Sources[1].Profile != "p" {
		t.Errorf("got %+v, %v", got, err)
	}
}
