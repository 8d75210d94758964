//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/report"
	"github.com/poolguard/poolguard/internal/rollout/spec"
)

func pages(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("../docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no docs: %v", err)
	}
	return append(paths, "../README.md")
}

// blocks returns a page's fenced blocks of one language.
func blocks(t *testing.T, page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(readFile(t, page), -1) {
		found = append(found, match[1])
	}
	return found
}

// commandsIn returns the arguments of each line of a page's shell blocks that runs poolguard.
func commandsIn(t *testing.T, page string) (commands [][]string) {
	runs := regexp.MustCompile(`(?m)^poolguard ([^#&|>\n]*)`)
	for _, match := range runs.FindAllStringSubmatch(strings.Join(blocks(t, page, "sh"), ""), -1) {
		commands = append(commands, strings.Fields(match[1]))
	}
	return commands
}

// parseSample tells the kinds of file apart by their first key.
func parseSample(sample string) (err error) {
	key, _, _ := strings.Cut(sample, ":")
	switch key {
	case "repos", "on", "rule_files":
		err = yaml.Unmarshal([]byte(sample), &yaml.Node{})
	case "name":
		_, err = spec.Parse([]byte(sample), app.CheckIDs())
	default:
		_, err = config.Parse([]byte(sample), app.SourceKinds())
	}
	return err
}

func TestEverySampleInTheDocsParses(t *testing.T) {
	samples := 0
	for _, page := range pages(t) {
		for _, sample := range blocks(t, page, "yaml") {
			samples++
			if err := parseSample(sample); err != nil {
				t.Errorf("%s: %v in\n%s", page, err, sample)
			}
		}
		// With --help a command's flags are parsed, and nothing else happens.
		for _, args := range commandsIn(t, page) {
			if out, err := poolguard(t, nil, append(args, "--help")...).CombinedOutput(); err != nil {
				t.Errorf("%s: poolguard %v: %s", page, args, out)
			}
		}
	}
	if samples < len(app.Clouds()) {
		t.Errorf("only %d configuration samples were found", samples)
	}
	if pools, _, err := report.ReadFleet(strings.NewReader(blocks(t, "../docs/formats.md", "json")[0])); err != nil || len(pools) != 1 {
		t.Errorf("the sample of status: %v", err)
	}
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#([^)]+))?\)`).FindAllStringSubmatch(readFile(t, page), -1) {
			target := strings.ToLower(readFile(t, filepath.Join(filepath.Dir(page), link[1])))
			heading := strings.ReplaceAll(link[2], "-", " ")
			if heading != "" && !strings.Contains(strings.ReplaceAll(target, "-", " "), "# "+heading+"\n") {
				t.Errorf("%s: %s has no heading %q", page, link[1], heading)
			}
		}
	}
}

// serveDemo runs `demo serve` and returns the variables that it prints.
func serveDemo(t *testing.T) (env []string) {
	serve := poolguard(t, nil, "demo", "serve")
	output, err := serve.StdoutPipe()
	serve.Stderr = serve.Stdout
	if err := errors.Join(err, serve.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = errors.Join(serve.Process.Signal(os.Interrupt), serve.Wait()) })
	for lines := bufio.NewScanner(output); lines.Scan() && strings.HasPrefix(lines.Text(), "export "); {
		env = append(env, strings.ReplaceAll(strings.TrimPrefix(lines.Text(), "export "), "'", ""))
	}
	return env
}

func TestTheCommandsOfTheReadmeRun(t *testing.T) {
	t.Parallel()
	env := serveDemo(t)
	setting := env[slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, "POOLGUARD_CONFIG=") })]
	configPath := strings.TrimPrefix(setting, "POOLGUARD_CONFIG=")
	expected := map[string]struct {
		code int
		says string
	}{
		"doctor": {0, "passed +cluster-access"}, "status": {0, "next apply 5 → 3"}, "check": {1, "5 → 3, removes 2 nodes"},
		"upgrade": {0, "restore the bounds"}, "init": {1, "exists and was left as it is"},
		"forecast": {0, "none stranded, blocked or lost"}, "explain": {0, "2 of 4 nodes could go if"},
	}
	commands := commandsIn(t, "../README.md")
	if len(commands) != len(expected)+3 {
		t.Fatalf("the README has the commands %v", commands)
	}
	for _, args := range commands {
		command := poolguard(t, env, args...)
		command.Dir = filepath.Dir(configPath)
		want, prints := expected[cmp.Or(args...)]
		if !prints {
			term := open(t, command, 80, 24)
			term.shows(`workers-1 .*5 → 3`)
			term.press("q")
			term.exits(0)
			continue
		}
		out, err := command.CombinedOutput()
		_, exited := errors.AsType[*exec.ExitError](err)
		if (err != nil && !exited) || command.ProcessState.ExitCode() != want.code || !regexp.MustCompile(want.says).Match(out) {
			t.Errorf("poolguard %v: %v\n%s", args, err, out)
		}
	}
}
