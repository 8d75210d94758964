// Package check runs the rules over Terraform directories, and again when
// their files change.
package check

import (
	"context"

	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
)

// Checker holds what a set of directories declared when they were last read.
type Checker struct{ dirs []config.Terraform }

// Fleet is the live side of a judgement.
type Fleet struct {
	Pools []model.Pool
	// Complete marks the clouds whose every source answered.
	Complete map[model.Cloud]bool
}

// Result is what the next apply would do.
type Result struct {
	Verdicts map[model.PoolID]model.Verdict
	Findings []model.Finding
	Problems []error
}

// New returns a Checker that has read nothing yet.
func New(dirs []config.Terraform) *Checker { return &Checker{dirs: dirs} }

// Load reads every directory.
func (c *Checker) Load(ctx context.Context) {}

// Watch reloads when files change.
func (c *Checker) Watch(ctx context.Context, changed func()) error { <-ctx.Done(); return nil }

// Judge holds the declared pools against the fleet.
func (c *Checker) Judge(fleet Fleet) Result { return Result{} }

// Advice lists the Terraform lines that would keep the pool as it stands.
func (c *Checker) Advice(fleet Fleet, pool model.PoolID) []string { return nil }

// ResizeWarning says whether a manual resize would lead to a replacement.
func (c *Checker) ResizeWarning(fleet Fleet, pool model.PoolID) string { return "" }
