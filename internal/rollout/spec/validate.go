package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

const (
	maxStages   = 50
	maxParallel = 100
)

// ValidName is the form of a rollout's or a stage's name.
var ValidName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

const nameAdvice = "it must be one word of up to 63 letters, digits, dots, dashes and underscores"

// place is a YAML map, kept for its line numbers.
type place struct{ node *yaml.Node }

// at falls back to the map itself for a key that is not there.
func (p place) at(key string) place {
	for pair := range slices.Chunk(p.node.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return place{pair[1]}
		}
	}
	return p
}

func (p place) item(index int) place {
	// The decoder drops empty items.
	items := slices.DeleteFunc(slices.Clone(p.node.Content), func(node *yaml.Node) bool { return node.Tag == "!!null" })
	if index >= len(items) {
		return p
	}
	return place{items[index]}
}

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s", p.node.Line, fmt.Sprintf(format, args...))
}

func (f *File) validate(root place, checks []model.CheckID) error {
	f.Image = strings.ToLower(f.Image)
	f.Addons = addon.Policy(strings.ToLower(string(f.Addons)))
	switch {
	case f.Version > FormatVersion:
		return root.at("version").errorf("this poolguard reads up to version %d of the file; upgrade poolguard", FormatVersion)
	case !ValidName.MatchString(f.Name):
		return root.at("name").errorf("the rollout needs a `name`; %s", nameAdvice)
	case (f.To == "") == (f.Image == ""):
		return root.at("image").errorf("give either `to: VERSION` or `image: latest`")
	case f.To != "" && !f.To.Valid():
		return root.at("to").errorf("%q is not a Kubernetes version; write it like \"1.34\" or 1.34.2", f.To)
	case f.Image != "" && f.Image != model.LatestImage:
		return root.at("image").errorf("`image` takes only latest, since each cloud has its own names for images")
	case !f.Addons.IsValid():
		return root.at("addons").errorf("`addons` takes default or none; without it, only those move that must")
	case len(f.Stages) == 0 || len(f.Stages) > maxStages:
		return root.at("stages").errorf("a rollout has 1 to %d `stages`", maxStages)
	}
	if err := f.validateAccept(root.at("accept"), checks); err != nil {
		return err
	}
	for i := range f.Stages {
		stage, at := &f.Stages[i], root.at("stages").item(i)
		stage.Line = at.node.Line
		if slices.Index(f.StageNames(), stage.Name) < i {
			return at.at("name").errorf("two stages are named %s; rename one", stage.Name)
		}
		if err := stage.validate(at); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) validateAccept(at place, checks []model.CheckID) error {
	var known []string
	for _, id := range checks {
		known = append(known, string(id))
	}
	for i, id := range f.Accept {
		name := strings.ToLower(string(id))
		if !slices.Contains(known, name) {
			advice := model.Suggest(name, known, "the checks are "+strings.Join(known, ", "))
			return at.item(i).errorf("there is no check %q; %s", id, advice)
		}
		f.Accept[i] = model.CheckID(name)
	}
	return nil
}

func (s *Stage) validate(at place) error {
	if err := refuseEmptyKeys(at); err != nil {
		return err
	}
	where := s.Filter()
	switch {
	case !ValidName.MatchString(s.Name):
		return at.at("name").errorf("a stage needs a `name`; %s", nameAdvice)
	case len(s.Pools)+len(s.Clusters) == 0 && where.IsEmpty():
		return at.errorf("stage %s selects nothing; give it `pools`, `clusters` or `where`", s.Name)
	case where.Mistake != "":
		return at.at("where").errorf("%s", where.Mistake)
	case where.Unfinished != "":
		return at.at("where").errorf("%s has no value, so it would match every pool", where.Unfinished)
	case s.Parallel < 0 || s.Parallel > maxParallel:
		return at.at("parallel").errorf("`parallel` must be from 1 to %d", maxParallel)
	case s.Headroom < 0 || s.Headroom > model.MaxHeadroom:
		return at.at("headroom").errorf("`headroom` must be from 0 to %d", model.MaxHeadroom)
	}
	if err := validateGlobs(at.at("pools"), s.Pools, "SOURCE/CLUSTER/POOL"); err != nil {
		return err
	}
	if err := validateGlobs(at.at("clusters"), s.Clusters, "SOURCE/CLUSTER"); err != nil {
		return err
	}
	if err := validateGlobs(at.at("exclude"), s.Exclude, "SOURCE/CLUSTER", "SOURCE/CLUSTER/POOL"); err != nil {
		return err
	}
	if s.Window == nil {
		return nil
	}
	return cmp.Or(refuseEmptyKeys(at.at("window")), s.Window.parse(at.at("window")))
}

func validateGlobs(at place, globs []string, forms ...string) error {
	for i, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return at.item(i).errorf("%q is not a glob; close each [ and do not end it in a backslash", glob)
		}
		hasForm := func(form string) bool { return strings.Count(glob, "/") >= strings.Count(form, "/") }
		if !slices.ContainsFunc(forms, hasForm) {
			return at.item(i).errorf("%q must have the form %s; * stands for any text within one part", glob, strings.Join(forms, " or "))
		}
	}
	return nil
}

// refuseEmptyKeys looks for a key whose value was commented out. Without it, a stage takes more pools, or takes them sooner.
func refuseEmptyKeys(at place) error {
	for pair := range slices.Chunk(cmp.Or(at.node.Alias, at.node).Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		hasValue := func(node *yaml.Node) bool { return !config.IsNull(node) }
		isBlank := strings.TrimSpace(value.Value) == "" && !slices.ContainsFunc(value.Content, hasValue)
		excludesNothing := key.Value == "exclude" && value.Kind == yaml.SequenceNode
		if config.IsNull(value) || (isBlank && !excludesNothing) {
			return place{key}.errorf("`%s` is empty; give it a value, or remove the key", key.Value)
		}
	}
	return nil
}

// bareTag is a ! with a space after it, of which the YAML library leaves no trace.
var bareTag = regexp.MustCompile(`(?m)^[^#\n]*\bwhere: +!\s`)

func refuseBareTag(text []byte) error {
	found := bareTag.FindIndex(text)
	if found == nil {
		return nil
	}
	line := 1 + bytes.Count(text[:found[0]], []byte("\n"))
	return fmt.Errorf("line %d: YAML drops this !; put the filter in quotes, with no space after its `!`", line)
}
