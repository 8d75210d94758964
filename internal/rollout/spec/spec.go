// Package spec reads and writes a rollout's file.
package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/filter"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
)

// FormatVersion is the version of the file that this release reads.
const FormatVersion = 1

// File is a rollout as its authors wrote it.
type File struct {
	// Version may be left out, and then means 1.
	Version int    `yaml:"version,omitempty"`
	Name    string `yaml:"name"`
	// Exactly one of To and Image is set.
	To     model.Version   `yaml:"to,omitempty"`
	Image  string          `yaml:"image,omitempty"`
	Accept []model.CheckID `yaml:"accept,omitempty,flow"`
	// Addons is default or none, as the flag of `upgrade`.
	Addons addon.Policy `yaml:"addons,omitempty"`
	Stages []Stage      `yaml:"stages"`

	// Path is empty for a rollout that the wizard made and did not save.
	Path string `yaml:"-"`
	// loaded is the text that Load read.
	loaded []byte
}

// Stage is a set of pools and clusters, and what must hold before and after they are upgraded.
type Stage struct {
	Name string `yaml:"name"`
	// Pools, Clusters and Exclude are globs over refs, and Where is a filter.
	Pools    []string `yaml:"pools,omitempty,flow"`
	Clusters []string `yaml:"clusters,omitempty,flow"`
	Where    string   `yaml:"where,omitempty"`
	Exclude  []string `yaml:"exclude,omitempty,flow"`

	// Parallel is how many clusters are worked on at once. Zero means 1.
	Parallel    int             `yaml:"parallel,omitempty"`
	AllowGrowth bool            `yaml:"allowGrowth,omitempty"`
	Headroom    int             `yaml:"headroom,omitempty"`
	Approval    bool            `yaml:"approval,omitempty"`
	Window      *Window         `yaml:"window,omitempty,flow"`
	Soak        config.Duration `yaml:"soak,omitempty"`

	// Line is where the stage begins in the file.
	Line int `yaml:"-"`
}

// Mistake is an error in the file, or in how it fits the fleet.
type Mistake struct{ error }

// NewMistake returns a Mistake that has no line.
func NewMistake(format string, args ...any) error { return Mistake{fmt.Errorf(format, args...)} }

// Mistakef returns a Mistake at a stage's line.
func (f *File) Mistakef(stage Stage, format string, args ...any) error {
	message := fmt.Sprintf("stage %s: %s", stage.Name, fmt.Sprintf(format, args...))
	if f.Path == "" {
		return NewMistake("%s", message)
	}
	return Mistake{fmt.Errorf("%s: line %d: %s", f.Path, stage.Line, message)}
}

// Load reads and checks a file. checks are the ids that `accept` may name.
func Load(filePath string, checks []model.CheckID) (*File, error) {
	text, err := config.ReadFile(filePath)
	if err != nil {
		return nil, Mistake{fmt.Errorf("cannot read the rollout: %w; docs/rollouts.md has an example", err)}
	}
	file, err := Parse(text, checks)
	if err != nil {
		return nil, Mistake{fmt.Errorf("%s: %w", filePath, err)}
	}
	file.Path = filePath
	file.loaded = text
	return file, nil
}

// WasEdited reports whether the file on disk now says something else than Load read. A pipe, or a file that is gone, does not.
func (f *File) WasEdited() bool {
	info, err := os.Stat(f.Path)
	if f.loaded == nil || err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := config.ReadFile(f.Path)
	return err == nil && !bytes.Equal(text, f.loaded)
}

// Parse is Load for text.
func Parse(text []byte, checks []model.CheckID) (*File, error) {
	var file File
	root, err := config.Decode(text, &file)
	if err != nil {
		return nil, err
	}
	return &file, cmp.Or(refuseBareTag(text), file.validate(place{root}, checks))
}

// Text is the file as YAML.
func (f *File) Text() ([]byte, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(f)
	return []byte(text.String()), err
}

// Target is what every pool is to reach.
func (f *File) Target() model.Target { return model.Target{Version: f.To, Image: f.Image} }

// Accepts reports whether the file accepts a failed check.
func (f *File) Accepts(check model.CheckID) bool { return slices.Contains(f.Accept, check) }

// StageNames lists the stages in order.
func (f *File) StageNames() []string {
	var names []string
	for _, stage := range f.Stages {
		names = append(names, stage.Name)
	}
	return names
}

// ClustersAtOnce is Parallel with its default.
func (s Stage) ClustersAtOnce() int { return cmp.Or(s.Parallel, 1) }

// SoakTime is zero for a stage without a soak.
func (s Stage) SoakTime() time.Duration { return time.Duration(s.Soak) }

// Matches reports whether any of the globs matches a whole ref. Letter case does not count.
func Matches(globs []string, ref string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(strings.ToLower(glob), strings.ToLower(ref)) // Parse has checked the syntax
		return matched
	})
}

// Literal is the glob that matches only this ref.
func Literal(ref string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(ref)
}

// Filter is the stage's `where`.
func (s Stage) Filter() filter.Filter { return filter.ParseExact(s.Where) }
