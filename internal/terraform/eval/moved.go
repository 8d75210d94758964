package eval

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Move is a moved block, with full addresses.
type Move struct{ From, To string }

func (r *run) collectMoves(s *scope) {
	for _, block := range s.module.settings {
		from := addressArgument(block, "from")
		if from == "" {
			continue
		}
		if to := addressArgument(block, "to"); block.Type == "moved" && to != "" {
			r.config.Moves = append(r.config.Moves, Move{s.prefix + from, s.prefix + to})
		}
		if block.Type == "removed" && !destroys(s, block) {
			r.config.Forgotten = append(r.config.Forgotten, s.prefix+from)
		}
	}
}

// destroys reads a removed block. Only OpenTofu allows one without a lifecycle,
// and then forgets the resource.
func destroys(s *scope, removed *hclsyntax.Block) bool {
	lifecycle := firstBlock(removed.Body, "lifecycle")
	if lifecycle == nil {
		return false
	}
	destroy, known := s.block(lifecycle, nil).Attr("destroy").Bool()
	return destroy || !known
}

func addressArgument(block *hclsyntax.Block, name string) string {
	attr, ok := block.Body.Attributes[name]
	if !ok {
		return ""
	}
	traversal, diags := hcl.AbsTraversalForExpr(attr.Expr)
	if diags.HasErrors() {
		return ""
	}
	var address strings.Builder
	for _, step := range traversal {
		index, isIndex := step.(hcl.TraverseIndex)
		switch {
		case !isIndex:
			address.WriteString("." + stepName(step))
		case index.Key.Type() == cty.String:
			address.WriteString(KeySuffix(stepName(step)))
		default:
			address.WriteString("[" + stepName(step) + "]")
		}
	}
	return address.String()[1:]
}
