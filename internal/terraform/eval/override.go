package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// overrideBody merges as Terraform does: arguments one by one, nested blocks by
// replacing all of their type, and lifecycle by argument again.
func overrideBody(base, override *hclsyntax.Body) {
	maps.Copy(base.Attributes, override.Attributes)
	lifecycle := firstBlock(base, "lifecycle")
	replaced := map[string]bool{}
	var added hclsyntax.Blocks
	for _, block := range override.Blocks {
		if block.Type == "lifecycle" && lifecycle != nil {
			overrideLifecycle(lifecycle.Body, block.Body)
			continue
		}
		replaced[generatedType(block)] = true
		added = append(added, block)
	}
	base.Blocks = slices.DeleteFunc(base.Blocks, func(block *hclsyntax.Block) bool { return replaced[generatedType(block)] })
	base.Blocks = append(base.Blocks, added...)
}

func overrideLifecycle(base, override *hclsyntax.Body) {
	for name, attr := range override.Attributes {
		// Terraform takes an empty list for "not given", so it clears nothing.
		if list, ok := attr.Expr.(*hclsyntax.TupleConsExpr); !ok || len(list.Exprs) > 0 {
			base.Attributes[name] = attr
		}
	}
}
