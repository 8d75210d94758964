package lists

import (
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

// NewContexts lists the kubeconfig's contexts. Enter goes to one.
func NewContexts(ctx *page.Context) *Page {
	p := newPage(ctx, "Contexts", contexts, "CONTEXT", "SHOWN AS")
	p.widestShare, p.isOpened = 0, true
	return p
}

func contexts(ctx *page.Context) content {
	var entries []entry
	for _, context := range ctx.Contexts {
		shown, effect := styles.Dim("not shown"), "Enter opens the dashboard again, as --context would. The kubeconfig is not changed."
		if cluster := ctx.ClusterAt(context); cluster != nil {
			shown, effect = styles.Plain(cluster.Ref), "Enter shows its pools."
		}
		entries = append(entries, entry{
			id: context.Name, mark: styles.MarkNone, title: context.Name, cells: layout.Texts(styles.Strong(context.Name), shown),
			opens: "go there", sends: page.ContextMsg(context),
			selection: page.Selection{Copy: []page.Snippet{{Kind: "context", Text: context.Name}}},
			explain: func(doc *layout.Document) {
				doc.Field("Server", styles.Plain(context.Address))
				doc.Wrap(styles.Dim(effect))
			},
		})
	}
	return content{entries, "The kubeconfig has no context."}
}
