package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// tofu is OpenTofu in a directory of its own, with one provider.
type tofu struct {
	dir, source, version string
	environ              []string
	close                func()
}

var errNotInstalled = errors.New("the prefix does not hold exactly one version of the provider; install it from conda-forge")

func newTofu(ctx context.Context, name, prefix, dir string) (*tofu, error) {
	plugins := filepath.Join(prefix, "plugins")
	tf := &tofu{dir: dir, source: "registry.terraform.io/hashicorp/" + name, close: func() {}}
	versions, _ := os.ReadDir(filepath.Join(plugins, tf.source))
	if len(versions) != 1 {
		return nil, errNotInstalled
	}
	tf.version = versions[0].Name()
	var err error
	if prepare := providers[name].prepare; prepare != nil {
		tf.environ, tf.close, err = prepare(dir)
	}
	// Any request that a provider makes after all goes to a closed loopback port.
	tf.environ = append(tf.environ, "HOME="+dir, "TF_IN_AUTOMATION=1", "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:1",
		"HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1", "GOGC=400")
	const format = "terraform {\nrequired_providers {\n%s = { source = %q }\n}\n}\nprovider %[1]q {%[3]s\n}\n" +
		"resource \"terraform_data\" \"later\" {}\n"
	if err = errors.Join(err, tf.write("provider.tf", fmt.Sprintf(format, name, tf.source, providers[name].settings))); err != nil {
		return nil, err
	}
	_, err = tf.run(ctx, "init", "-no-color", "-plugin-dir="+plugins)
	return tf, err
}

func (tf *tofu) write(name, text string) error {
	return os.WriteFile(filepath.Join(tf.dir, name), []byte(text), 0o600)
}

func (tf *tofu) run(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "tofu", args...)
	command.Dir, command.Env = tf.dir, tf.environ
	var stderr bytes.Buffer
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		return out, fmt.Errorf("tofu %s: %w\n%s", args[0], err, &stderr)
	}
	return out, nil
}

func (tf *tofu) schemas(ctx context.Context) (map[string]*tfjson.Schema, error) {
	out, err := tf.run(ctx, "providers", "schema", "-json")
	if err != nil {
		return nil, err
	}
	var all tfjson.ProviderSchemas
	if err := json.Unmarshal(out, &all); err != nil {
		return nil, err
	}
	return all.Schemas[tf.source].ResourceSchemas, nil
}

// failure is an error at an argument of one of the configurations.
type failure struct {
	config   int
	argument *argument
	text     string
}

const configFile = "trials.tf"

// writeConfigs returns, for each line of the file, the failure that an error there would be.
func (tf *tofu) writeConfigs(configs []config) ([]failure, error) {
	var text strings.Builder
	var byLine []failure
	for i, c := range configs {
		for _, l := range c.lines("r" + strconv.Itoa(i)) {
			text.WriteString(l.text + "\n")
			byLine = append(byLine, failure{config: i, argument: l.argument})
		}
	}
	return byLine, tf.write(configFile, text.String())
}

func failuresOf(diagnostics []tfjson.Diagnostic, byLine []failure) ([]failure, error) {
	var failures []failure
	for _, d := range diagnostics {
		if d.Severity != tfjson.DiagnosticSeverityError {
			continue
		}
		text := strings.Join(strings.Fields(d.Summary+" "+d.Detail), " ")
		if d.Range == nil || d.Range.Filename != configFile {
			return nil, errors.New(text)
		}
		f := byLine[d.Range.Start.Line-1]
		f.text = text
		failures = append(failures, f)
	}
	return failures, nil
}

func (tf *tofu) validate(ctx context.Context, configs []config) ([]failure, error) {
	byLine, err := tf.writeConfigs(configs)
	if err != nil {
		return nil, err
	}
	out, err := tf.run(ctx, "validate", "-json")
	var result struct{ Diagnostics []tfjson.Diagnostic }
	if json.Unmarshal(out, &result) != nil {
		return nil, err
	}
	return failuresOf(result.Diagnostics, byLine)
}

// planAll fills in the results. Starting a provider takes seconds, so many trials share a plan.
func (tf *tofu) planAll(ctx context.Context, trials []*trial) error {
	const trialsInAPlan = 400
	for batch := range slices.Chunk(trials, trialsInAPlan) {
		if err := tf.plan(ctx, slices.Clone(batch)); err != nil {
			return err
		}
	}
	return nil
}

func (tf *tofu) plan(ctx context.Context, trials []*trial) error {
	configs := make([]config, len(trials))
	for i, t := range trials {
		configs[i] = t.config
	}
	byLine, err := tf.writeConfigs(configs)
	if err = errors.Join(err, tf.writeState(trials), os.RemoveAll(filepath.Join(tf.dir, "tfplan"))); err != nil {
		return err
	}
	out, planErr := tf.run(ctx, "plan", "-json", "-refresh=false", "-out=tfplan")
	failures, err := failuresOf(diagnosticsIn(out), byLine)
	if err != nil {
		return err
	}
	log.Printf("planned %d trials: %d errors", len(trials), len(failures))
	refused := map[*trial]bool{}
	for _, f := range failures {
		refused[trials[f.config]] = true
		log.Printf("  %s: %.200s", f.argument, f.text)
	}
	// A plan with errors is saved too, unless they are errors of validation.
	if _, err := os.Stat(filepath.Join(tf.dir, "tfplan")); err == nil {
		return tf.readPlan(ctx, trials)
	}
	if len(refused) == 0 {
		return planErr
	}
	return tf.plan(ctx, slices.DeleteFunc(trials, func(t *trial) bool { return refused[t] }))
}

func diagnosticsIn(stream []byte) []tfjson.Diagnostic {
	var all []tfjson.Diagnostic
	for text := range bytes.Lines(stream) {
		var message struct{ Diagnostic *tfjson.Diagnostic }
		if json.Unmarshal(text, &message) == nil && message.Diagnostic != nil {
			all = append(all, *message.Diagnostic)
		}
	}
	return all
}

func (tf *tofu) writeState(trials []*trial) error {
	type object = map[string]any
	resources := []object{}
	for i, t := range trials {
		if t.state == nil {
			continue
		}
		resources = append(resources, object{
			"mode": "managed", "type": t.config.resource.name, "name": "r" + strconv.Itoa(i), "provider": `provider["` + tf.source + `"]`,
			"instances": []object{{"schema_version": t.config.resource.schemaVersion, "attributes": t.state}},
		})
	}
	text, err := json.Marshal(object{"version": 4, "terraform_version": "1.6.0", "serial": 1, "lineage": "trials", "resources": resources})
	return errors.Join(err, tf.write("terraform.tfstate", string(text)))
}

func (tf *tofu) readPlan(ctx context.Context, trials []*trial) error {
	out, err := tf.run(ctx, "show", "-json", "tfplan")
	if err != nil {
		return err
	}
	var plan struct {
		Changes []tfjson.ResourceChange `json:"resource_changes"`
	}
	if err := json.Unmarshal(out, &plan); err != nil {
		return err
	}
	for _, change := range plan.Changes {
		if i, err := strconv.Atoi(strings.TrimPrefix(change.Name, "r")); err == nil {
			trials[i].result = change.Change
		}
	}
	return nil
}
