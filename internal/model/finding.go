package model

import (
	"path/filepath"
	"strconv"
)

// Rule is the id of a Terraform rule.
type Rule string

// Severity is how much a finding matters.
type Severity string

// The severities, worst first.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityInfo    Severity = "info"
)

// Rank is higher for a worse severity, and 0 for none.
func (s Severity) Rank() int {
	switch s {
	case SeverityError:
		return 3
	case SeverityWarning:
		return 2
	case SeverityInfo:
		return 1
	}
	return 0
}

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

func (p Place) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Finding is one thing that the next apply would do to a pool.
type Finding struct {
	Rule     Rule
	Severity Severity
	Address  string
	// Root is the directory of the root module that Address belongs to, and Environment names its variables files.
	Root, Environment string
	Place
	// SourceLine is the text at Place, or empty where it could show a secret.
	SourceLine string
	// Pool is the matched pool's ref, and PoolID its id. Both are empty without a match.
	Pool   string
	PoolID PoolID
	// Assumed means that the match is based on the pool's name alone.
	Assumed bool
	// From and To are total sizes before and after the apply.
	From, To Count
	// Shrinks means that the next apply would take nodes from the matched pool.
	Shrinks bool
	Message string
	// Sizes is the part of Message that only puts From and To in words, and Cost the part that says what becomes of the pods.
	Sizes, Cost string
	// Fix is the lines or the command that fix it.
	Fix string
	// Silenced is the reason that a poolguard:ignore comment gives; never empty if there is one.
	Silenced string
	// Baselined means that the baseline file lists it, so that it fails no run.
	Baselined bool
	// Minor marks a module that is not installed and suggests no pool.
	Minor bool
	// Edit is the change that --fix makes for it, or nil.
	Edit *Edit
	// Caveat is what to know of that change, or why there is none. Fix holds it too.
	Caveat string
}

// OnlySizes reports whether Message says no more than From, To and Cost do.
func (f Finding) OnlySizes() bool {
	return f.Sizes != "" && (f.Message == f.Sizes || f.Message == f.Sizes+"; "+f.Cost)
}

// Edit adds a path to a resource's ignore_changes.
type Edit struct {
	Resource
	// Add is the path as HCL spells it.
	Add string
	// Replace is the dotted path of an entry that was meant to be Add, if any.
	Replace string
}

// Replacement is a change to a file's text. Columns count UTF-16 units from 1, and the end is exclusive.
type Replacement struct {
	StartLine, StartColumn, EndLine, EndColumn int
	Text                                       string
}

// Coverage is how much of an estate a check could judge.
type Coverage struct {
	// Pools were judged, and Matched of them have a live pool.
	Pools, Matched int
	// NotChecked counts the pools of other providers, and UnreadModules the missing modules that may hold one.
	NotChecked, UnreadModules int
	// Undeclared are the refs of live pools that nothing declares, in clusters that something does.
	Undeclared []string
}

// Complete reports whether there are pools, and none is known to be left out.
func (c Coverage) Complete() bool {
	return c.Pools > 0 && c.NotChecked == 0 && c.UnreadModules == 0 && len(c.Undeclared) == 0
}

// Examined is a declared pool and the live pool that it was matched to, if any.
type Examined struct {
	Address, Root, Environment string
	Place
	Pool     string
	PoolID   PoolID
	Assumed  bool
	Evidence Evidence
}

// RootModule is a directory that was evaluated, and with what evidence.
type RootModule struct {
	Dir      string
	Evidence Evidence
	// Environments are those that were read. AllEnvironments means that its files show no other.
	Environments    []string
	AllEnvironments bool
	// InWorkspace means that it was read for one workspace, and may have others.
	InWorkspace bool
}

// Verdict is what the known Terraform directories say of one live pool.
type Verdict struct {
	// DeclaredAt is the zero Place where no known directory declares the pool.
	DeclaredAt Place
	// Unread is why a known directory could not be read, which may hide the pool.
	Unread string
	// Unchecked says what the findings leave open about the next apply, if anything.
	Unchecked string
	// Findings are ordered worst first.
	Findings []Finding
}

// Declared reports whether a known directory declares the pool.
func (v Verdict) Declared() bool { return v.DeclaredAt.File != "" }

// Short is the place with only the file's own folder, for where room is scarce.
func (p Place) Short() string {
	p.File = filepath.Join(filepath.Base(filepath.Dir(p.File)), filepath.Base(p.File))
	return p.String()
}

// Evidence is what a verdict is based on, besides the live pool.
type Evidence string

// The kinds of evidence, weakest first.
const (
	EvidenceConfig Evidence = "configuration"
	EvidenceState  Evidence = "state"
	EvidencePlan   Evidence = "plan"
)

// Resource names a resource block in a file.
type Resource struct{ File, Type, Name string }

// InputError is input that cannot be read, and where.
type InputError struct {
	Place
	Reason string
	Err    error
}

func (e *InputError) Error() string { return e.String() + ": " + e.Reason }

func (e *InputError) Unwrap() error { return e.Err }
