package check

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/poolguard/poolguard/internal/terraform"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// readOthers reads the root modules and environments of the same repositories that a snapshot
// has not, since an edit to a file reaches all that use it. Its paths are real ones.
func (c *Checker) readOthers(ctx context.Context, request terraform.Request, own *snapshot) terraform.Inventory {
	type environment struct{ root, name string }
	read, tops := map[environment]bool{}, map[string]bool{}
	for _, root := range own.Roots {
		dir := realPath(root.Dir)
		tops[own.sandboxes[root.Dir].Root()] = true
		for _, name := range root.Environments {
			read[environment{dir, name}] = true
		}
		// With no workspace, a root module stands for its other workspaces. Without other inputs, it stands for nothing.
		if !root.InWorkspace {
			read[environment{dir, ""}] = true
		}
	}
	var others terraform.Inventory
	for _, top := range slices.Sorted(maps.Keys(tops)) {
		request.Dir, request.Environ, request.Exclude = top, os.Environ(), c.inputs.Exclude
		others.Add(terraform.Read(ctx, request))
	}
	others.Pools = slices.DeleteFunc(others.Pools, func(d tfmodel.Declared) bool { return read[environment{d.Root, d.Environment}] })
	maps.DeleteFunc(others.Arguments, func(a tfmodel.Argument, _ string) bool { return read[environment{a.Root, a.Environment}] })
	return others
}
