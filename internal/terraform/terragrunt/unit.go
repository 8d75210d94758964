// Package terragrunt reads what a Terragrunt unit would hand to Terraform: a
// module's source, its inputs and its generated files. It executes nothing.
package terragrunt

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// Options are the surroundings of a unit.
type Options struct {
	Sandbox hclfile.Sandbox
	Environ []string
}

// Unit is a directory with a terragrunt.hcl, with its includes merged in.
type Unit struct {
	eval.Unit
	// Source is empty where the unit's own directory is the module, or SourceDoubt is set.
	Source      string
	SourceDoubt *tfvalue.Cause
	Generated   []eval.File
	// Includes are the files that it includes.
	Includes []string
	// Skip means that Terragrunt never applies the unit.
	Skip bool
}

// IsConfigFile reports whether a file of this name makes its directory a unit.
func IsConfigFile(name string) bool { return name == "terragrunt.hcl" || name == "terragrunt.hcl.json" }

// ConfigFile returns the path of dir's configuration, or "" if it is no unit.
func ConfigFile(dir string) string {
	for _, name := range []string{"terragrunt.hcl", "terragrunt.hcl.json"} {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Read evaluates the unit in dir.
func Read(loader *eval.Loader, dir string, options Options) (*Unit, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &reader{Options: options, loader: loader, dir: dir, absolute: absolute, others: map[string]*config{}}
	c, err := r.open(filepath.Join(absolute, filepath.Base(ConfigFile(dir))))
	if err != nil {
		return nil, err
	}
	unit := &Unit{Skip: c.isNeverApplied()}
	unit.Dir, unit.Inputs = dir, c.inputs()
	unit.Call, unit.Source, unit.SourceDoubt = c.source()
	for _, include := range c.includes {
		unit.Includes = append(unit.Includes, r.shown(include.path))
	}
	for _, layer := range c.layers() {
		unit.Silences = append(unit.Silences, layer.Silences()...)
	}
	r.addVarFiles(unit, c)
	r.addGenerated(unit, c)
	return unit, nil
}

// isNeverApplied is false for a unit that only `run --all` leaves out, since it can still be applied alone.
func (c *config) isNeverApplied() bool {
	var exclude eval.Block
	for _, layer := range c.layers() {
		if blocks, _ := layer.Blocks("exclude"); len(blocks) > 0 {
			exclude = blocks[0]
		}
	}
	actions, noRun := exclude.Attr("actions").Strings(), exclude.Attr("no_run")
	coversApply := slices.ContainsFunc(actions, func(action string) bool {
		return action == "apply" || action == "all" || action == "all_except_output"
	})
	stopsApply := (noRun.True() && coversApply) || (noRun.Null() && slices.Contains(actions, "apply"))
	return c.Attr("skip").True() || (stopsApply && exclude.Attr("if").True())
}

func (r *reader) addVarFiles(unit *Unit, c *config) {
	for _, extra := range c.namedBlocks(extraArguments) {
		commands := extra.Attr("commands")
		if commands.Known() && !slices.Contains(commands.Strings(), "apply") {
			continue
		}
		unit.Inputs = unit.Inputs.With(unknownIfVariables(extra), nil)
		files := slices.Concat(varFileArguments(argumentsOf(extra)), extra.Attr("required_var_files").Strings())
		for _, file := range files {
			unit.VarFiles = append(unit.VarFiles, r.shown(r.resolve(file)))
		}
		for _, file := range extra.Attr("optional_var_files").Strings() {
			if exists(r.resolve(file)) {
				unit.VarFiles = append(unit.VarFiles, r.shown(r.resolve(file)))
			}
		}
	}
}

// unknownIfVariables stands for the variables of extra_arguments that come from anything but a known file.
func unknownIfVariables(extra eval.Block) eval.Inputs {
	setsVariable := func(text string) bool {
		return text == "-var" || strings.HasPrefix(text, "-var=") || strings.HasPrefix(text, "TF_VAR_")
	}
	arguments := slices.Concat(argumentsOf(extra), extra.Attr("env_vars").Strings())
	filesKnown := extra.Attr("required_var_files").Known() && extra.Attr("optional_var_files").Known()
	if !extra.Attr("arguments").Known() && len(varFileArguments(arguments)) > 0 {
		filesKnown = false
	}
	if filesKnown && !slices.ContainsFunc(arguments, setsVariable) {
		return eval.Inputs{}
	}
	return eval.UnknownInputs("extra_arguments at " + hclfile.PlaceOf(extra.Range()).String() + " may set it")
}

// argumentsOf spells each flag with one dash. Terraform also takes two.
func argumentsOf(extra eval.Block) []string {
	arguments := extra.Attr("arguments").Strings()
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "--") {
			arguments[i] = argument[1:]
		}
	}
	return arguments
}

func varFileArguments(arguments []string) []string {
	var files []string
	for i, argument := range arguments {
		if file, ok := strings.CutPrefix(argument, "-var-file="); ok {
			files = append(files, file)
		} else if i > 0 && arguments[i-1] == "-var-file" {
			files = append(files, argument)
		}
	}
	return files
}

var declaration = regexp.MustCompile(`(?m)^\s*(resource|module|variable|locals|provider)\b`)

func (r *reader) addGenerated(unit *Unit, c *config) {
	for _, generate := range c.namedBlocks(generateBlocks) {
		path := generate.Attr("path")
		name, _ := path.Text()
		if generate.Attr("disable").True() {
			continue
		}
		if !path.Known() {
			unit.Inputs = unit.Inputs.With(eval.UnknownInputs("Terragrunt generates a file of unknown name, which may set it"), nil)
		}
		if hclfile.IsVarFile(name) {
			unit.Inputs = unit.Inputs.With(eval.UnknownInputs("Terragrunt generates "+name+", which may set it"), nil)
		}
		if !eval.IsConfigFile(name) || filepath.Base(name) != name {
			continue
		}
		contents := generate.Attr("contents")
		text, _ := contents.Text()
		if !contents.Secret && declaration.MatchString(text) {
			unit.Generated = append(unit.Generated, eval.File{Path: filepath.Join(r.dir, name), Text: []byte(text)})
		}
	}
}

func generateBlocks(c *config) []eval.Block {
	return c.LabelledBlocks("generate")
}

func extraArguments(c *config) []eval.Block {
	blocks, _ := c.terraformBlock().Blocks("extra_arguments")
	return blocks
}

// namedBlocks returns the blocks of all layers in order. Of two with one label, the stronger layer's stays.
func (c *config) namedBlocks(of func(*config) []eval.Block) []eval.Block {
	var all []eval.Block
	for _, layer := range c.layers() {
		for _, block := range of(layer) {
			all = slices.DeleteFunc(all, func(earlier eval.Block) bool { return earlier.Label() == block.Label() })
			all = append(all, block)
		}
	}
	return all
}
