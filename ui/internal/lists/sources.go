package lists

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/keys"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

const clustersListed = 100

// NewSources lists how each source and its clusters answer.
func NewSources(ctx *page.Context) *Page {
	return newPage(ctx, "Sources", sources, "SOURCE", "CLOUD", "POOLS", "ANSWERED", "STATE")
}

func sources(ctx *page.Context) content {
	pools := map[string]int{}
	for _, cluster := range ctx.Snapshot.Clusters {
		pools[cluster.Source] += len(cluster.Rows)
	}
	var entries []entry
	for _, source := range ctx.Snapshot.Sources {
		entries = append(entries, sourceEntry(ctx, source, pools[source.Name]))
	}
	return content{entries, "Asking the sources…"}
}

func sourceEntry(ctx *page.Context, source model.SourceStatus, pools int) entry {
	mark, state, answered, count := styles.MarkNone, styles.Good("ok"), "never", "?"
	switch {
	case source.LoggedOut:
		mark, state = styles.MarkError, styles.Bad("logged out")
	case source.Error != "":
		mark, state = styles.MarkError, styles.Bad("cannot be read")
	case !source.Polled:
		state = styles.Dim("asking…")
	}
	if source.ReadOnly {
		state.Value += ", read-only"
	}
	if !source.AnsweredAt.IsZero() {
		answered = ctx.Age(source.AnsweredAt) + " ago"
	}
	if source.OK() || pools > 0 {
		count = strconv.Itoa(pools)
	}
	snippets := []page.Snippet{
		{Kind: "command", Text: app.CommandLine(source.LoginCommand)},
		{Kind: "error", Text: source.Error},
		{Kind: "source", Text: source.Name},
	}
	selection := page.Selection{Source: &source, Copy: snippets}
	if source.LoggedOut && len(source.LoginCommand) > 0 {
		selection.Offer = keys.As(keys.LogIn, "log in")
	}
	return entry{
		id: source.Name, mark: mark, title: source.Name, selection: selection,
		opens: "its pools", sends: page.ShowPoolsMsg("source:" + source.Name),
		cells: layout.Texts(
			styles.Strong(source.Name), styles.Dim(string(source.Cloud)), styles.Plain(count), styles.Plain(answered), state,
		),
		explain: func(doc *layout.Document) {
			explainSourceError(doc, ctx, source)
			addClusters(doc, ctx.Snapshot, source.Name)
		},
	}
}

func explainSourceError(doc *layout.Document, ctx *page.Context, source model.SourceStatus) {
	if source.Error == "" {
		return
	}
	indent := styles.Space(2)
	doc.Item(styles.MarkError, styles.Plain(source.Error))
	if !strings.Contains(source.Error, source.LoginHint) {
		doc.Wrap(styles.Plain(source.LoginHint), indent)
	}
	doc.Wrap(styles.Strong(app.CommandLine(source.LoginCommand)), indent, styles.Accent(keys.LogIn.Help().Key), styles.Dim(" runs "))
	next := "It is being tried again."
	if source.RetryAt.After(ctx.Now) {
		next = "Next try in " + model.Age(source.RetryAt.Sub(ctx.Now)) + "."
	}
	doc.Wrap(styles.Dim("Its rows stay, marked with their age. "+next), indent)
	doc.Gap()
}

// addClusters lists a source's clusters, those that do not answer first.
func addClusters(doc *layout.Document, snapshot *fleet.Snapshot, source string) {
	rows := [][]styles.Text{layout.Header("CLUSTER", "VERSION", "POOLS", "KUBERNETES API")}
	for _, answered := range []bool{false, true} {
		for _, cluster := range snapshot.Clusters {
			if cluster.Source != source || cluster.Answered != answered || len(rows) > clustersListed {
				continue
			}
			version, pools := styles.Plain(words.Version(cluster.Version)), styles.Plain(strconv.Itoa(len(cluster.Rows)))
			rows = append(rows, layout.Texts(styles.Plain(cluster.Ref), version, pools, apiState(cluster)))
		}
	}
	if len(rows) > 1 {
		doc.Table(rows)
	}
}

func apiState(cluster *fleet.Cluster) styles.Text {
	if cluster.Answered {
		return styles.Good("answers")
	}
	return styles.Warn(cmp.Or(cluster.Error, "no answer yet"))
}
