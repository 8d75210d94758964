package schemas_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout/spec"
	"github.com/poolguard/poolguard/schemas"
)

// help is what an editor shows for each key. The Go types' comments are written for programmers.
var help = map[string]string{
	"Config.version":   "The version of the file's format, which is 1.",
	"Config.sources":   "Accounts and kubeconfig contexts.",
	"Config.terraform": "Root modules, or repositories of them, to compare with the pools.",
	"Config.readOnly":  "No write leaves the process.",
	"Config.refresh":   "The time between polls. The default is 15s.",
	"Config.theme":     "The default follows COLORFGBG, and is else dark.",
	"Config.operator":  "Your name in records.",
	"Config.notify":    "Webhooks that are told of every run.",

	"Source.cloud":            "The kind of source.",
	"Source.name":             "The first part of its pools' refs. The default is the cloud.",
	"Source.endpoint":         "Another address for the cloud's API.",
	"Source.readOnly":         "No write goes to this source.",
	"Source.writable":         "Lets a kube source drain nodes and change NodePools.",
	"Source.clusterContexts":  "The kubeconfig context for a cluster, by the cluster's name.",
	"Source.autoscalerStatus": "The autoscaler's status ConfigMap, as NAMESPACE/NAME.",
	"Source.labels":           "Labels of all its clusters, for filters and rollouts.",
	"Source.clusters":         "Settings for single clusters, by their names.",
	"Source.tokenEnv":         "The name of the variable that holds the token.",
	"Source.apiKeyEnv":        "The name of the variable that holds the API key.",
	"Source.authEndpoint":     "Another address for the cloud's login service.",
	"Source.credentialsFile":  "A key file to use in place of the default credentials.",
	"Source.instanceMetadata": "Allows credentials from the machine's metadata service.",
	"Source.readAdminSecret":  "Lets Cluster API's own kubeconfig for a cluster stand in for a context.",
	"Source.profile":          "The profile of the vendor's own tool.",
	"Source.regions":          "The regions to list.",
	"Source.projects":         "The projects to list.",
	"Source.subscriptions":    "The subscriptions to list.",
	"Source.contexts":         "The kubeconfig contexts to read.",
	"Cluster.labels":          "Labels that override the source's.",
	"Notify.urlEnv":           "The name of the variable that holds the URL.",
	"Terraform.dir":           "The directory, relative to this file.",
	"Terraform.varFiles":      "Files of variables, relative to dir.",
	"Terraform.workspace":     "The Terraform workspace.",
	"Terraform.stateCommand":  "A command that prints the state. It runs in dir, without a shell.",

	"File.version":      "The version of the file's format, which is 1.",
	"File.name":         "The rollout's name, which is one word.",
	"File.to":           "The Kubernetes version to reach. Give this or image.",
	"File.image":        "Moves each pool to its newest node image. Give this or to.",
	"File.accept":       "Checks whose failure does not stop the rollout.",
	"File.addons":       "Moves every add-on to its default version, or none. Without it, only those move that must.",
	"File.stages":       "The stages, in their order.",
	"Stage.name":        "The stage's name, which is one word.",
	"Stage.pools":       "Globs of the form SOURCE/CLUSTER/POOL.",
	"Stage.clusters":    "Globs of the form SOURCE/CLUSTER. Each is upgraded with its control plane.",
	"Stage.where":       "A filter that selects pools, as in the dashboard.",
	"Stage.exclude":     "Globs of clusters or pools to leave out.",
	"Stage.parallel":    "How many clusters are worked on at once. The default is 1.",
	"Stage.allowGrowth": "Lets the autoscaler add nodes during a roll.",
	"Stage.headroom":    "How many nodes are added before each roll.",
	"Stage.approval":    "The stage waits until a person approves it.",
	"Stage.window":      "When a pool may start.",
	"Stage.soak":        "How long the stage is watched before the next begins.",
	"Window.days":       "The days on which it opens, like Tue. The default is every day.",
	"Window.from":       "When it opens, like \"09:00\".",
	"Window.to":         "When it closes. A time before from lies on the next day.",
	"Window.zone":       "A time zone, like Europe/Berlin or UTC.",
}

func enumOf[T ~string](values ...T) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

// word is text that YAML may take for something else, as it does 1 or true.
func word() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}}
}

func schemaOfType(of reflect.Type) *jsonschema.Schema {
	switch of {
	case reflect.TypeFor[config.Duration]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(d|h|m|s|ms))+$`, Examples: []any{"30s", "2m", "1d"}}
	case reflect.TypeFor[model.Version]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "number"}}}
	case reflect.TypeFor[model.Labels]():
		return &jsonschema.Schema{Type: "object", AdditionalProperties: word()}
	case reflect.TypeFor[model.CheckID]():
		return enumOf(slices.Compact(slices.Sorted(slices.Values(app.CheckIDs())))...)
	case reflect.TypeFor[model.Cloud]():
		var clouds []model.Cloud
		for _, kind := range app.SourceKinds() {
			clouds = append(clouds, kind.Cloud)
		}
		return enumOf(clouds...)
	}
	return nil
}

func generate(t *testing.T, file any) []byte {
	reflector := jsonschema.Reflector{FieldNameTag: "yaml", Anonymous: true, Mapper: schemaOfType}
	schema := reflector.Reflect(file)
	choices := map[string][]any{"Config.theme": {"dark", "light"}, "File.addons": {"default", "none"}, "File.image": {model.LatestImage}}
	for name, definition := range schema.Definitions {
		for pair := definition.Properties.Oldest(); pair != nil; pair = pair.Next() {
			key := name + "." + pair.Key
			if help[key] == "" {
				t.Errorf("%s has no help", key)
			}
			pair.Value.Description = help[key]
			pair.Value.Enum = append(pair.Value.Enum, choices[key]...)
		}
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	must(t, err)
	return append(text, '\n')
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheSchemasFollowTheGoTypes(t *testing.T) {
	for name, file := range map[schemas.Schema]any{schemas.Config: config.Config{}, schemas.Rollout: spec.File{}} {
		want := generate(t, file)
		if os.Getenv("UPDATE") != "" {
			must(t, os.WriteFile(string(name), want, 0o644))
		}
		got, err := os.ReadFile(string(name))
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date (%v); UPDATE=1 rewrites it", name, err)
		}
	}
}

func validate(t *testing.T, name schemas.Schema, text string) error {
	schema, err := validator.NewCompiler().Compile(string(name))
	must(t, err)
	var document any
	must(t, yaml.Unmarshal([]byte(text), &document))
	return schema.Validate(document)
}

func TestTheSamplesOfTheManualAreValid(t *testing.T) {
	pages, err := filepath.Glob("../docs/*.md")
	must(t, err)
	seen := map[schemas.Schema]int{}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, match := range regexp.MustCompile("(?ms)^```yaml\n(.*?)^```").FindAllSubmatch(text, -1) {
			_, configErr := config.Parse(match[1], app.SourceKinds())
			_, rolloutErr := spec.Parse(match[1], app.CheckIDs())
			for name, parseErr := range map[schemas.Schema]error{schemas.Config: configErr, schemas.Rollout: rolloutErr} {
				err := validate(t, name, string(match[1]))
				if (err == nil) != (parseErr == nil) {
					t.Errorf("%s: %s says %v, and the parser %v, of\n%s", page, name, err, parseErr, match[1])
				}
				if err == nil {
					seen[name]++
				}
			}
		}
	}
	if len(seen) != 2 {
		t.Errorf("the valid samples are %v", seen)
	}
}

func TestMistakesAreMarked(t *testing.T) {
	for _, c := range []struct {
		schema      schemas.Schema
		text, marks string
	}{
		{schemas.Config, "sources: [{cloud: aws}]", "/sources/0/cloud"},
		{schemas.Config, "sources: [{cloud: eks, region: x}]", "'region' not allowed"},
		{schemas.Config, "refresh: 15", "/refresh"},
		{schemas.Rollout, "{name: a, to: true, stages: [{name: b}]}", "/to"},
		{schemas.Rollout, "{name: a, to: 1.34}", "missing property 'stages'"},
		{schemas.Rollout, "{name: a, to: 1.34, accept: [all], stages: [{name: b}]}", "/accept/0"},
	} {
		if err := validate(t, c.schema, c.text); err == nil || !strings.Contains(err.Error(), c.marks) {
			t.Errorf("%s: got %v", c.text, err)
		}
	}
}

func TestASchemaIsWrittenBesideAFileAndReplacesNone(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, string(schemas.Config)), []byte("mine"), 0o600))
	for schema, want := range map[schemas.Schema]string{schemas.Config: "mine", schemas.Rollout: `"stages"`} {
		must(t, schema.WriteBeside(filepath.Join(dir, "file.yaml")))
		got, err := os.ReadFile(filepath.Join(dir, string(schema)))
		if err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s: %v: %s", schema, err, got)
		}
	}
}
