package lists

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/model/addon"
	"github.com/poolguard/poolguard/ui/internal/layout"
	"github.com/poolguard/poolguard/ui/internal/page"
	"github.com/poolguard/poolguard/ui/internal/styles"
	"github.com/poolguard/poolguard/ui/internal/words"
)

// supportWarningDays is how long before its end the support of a version is shown as a warning.
const supportWarningDays = 30

const addonsShown = 3

// NewClusters lists each cluster's version, and what is to become of it.
func NewClusters(ctx *page.Context) *Page {
	p := newPage(ctx, "Clusters", clusters, "CLUSTER", "VERSION", "NEXT", "BEHIND", "END OF SUPPORT", "AUTOMATIC", "ADD-ONS BEHIND")
	p.widestShare = 0
	return p
}

func clusters(ctx *page.Context) content {
	var entries []entry
	for _, cluster := range ctx.Snapshot.Clusters {
		entries = append(entries, lifecycleEntry(ctx, cluster))
	}
	return content{entries, "No source has listed a cluster."}
}

func lifecycleEntry(ctx *page.Context, cluster *fleet.Cluster) entry {
	lifecycle, mark := cluster.Lifecycle, styles.MarkNone
	support := styles.Plain(lifecycle.SupportText(ctx.Now, cluster.Cluster))
	end := cmp.Or(lifecycle.EndOfSupport, cluster.Version.UpstreamEnd())
	days, known := model.Lifecycle{EndOfSupport: end}.DaysLeft(ctx.Now)
	if cluster.OutOfSupport || (known && days < supportWarningDays) {
		mark, support = styles.MarkWarning, styles.Warn(support.Value)
	}
	if slices.Contains(ctx.Marks, page.Mark{Cluster: cluster.Ref}) {
		mark = styles.Accent("*")
	}

	return entry{
		id: cluster.Ref, mark: mark, title: cluster.Ref,
		cells: layout.Texts(
			styles.Strong(cluster.Ref), styles.Plain(words.Version(cluster.Version)), styles.Plain(lifecycle.NextText()),
			behindCell(cluster), support, styles.Plain(lifecycle.AutoUpgrade.Text()), addonsCell(cluster.Addons),
		),
		opens: "its pools", sends: page.ShowPoolsMsg(cluster.Ref + "/"),
		selection: page.Selection{
			Cluster: cluster, Copy: []page.Snippet{{Kind: "ref", Text: cluster.Ref}}, Offer: page.First(ctx.ClusterHints(cluster)),
		},
		explain: func(doc *layout.Document) { explainCluster(doc, cluster, support) },
	}
}

// behindCell counts add-ons too, since a narrow screen has no room for their own column.
func behindCell(cluster *fleet.Cluster) styles.Text {
	var behind []string
	pools, known := cluster.BehindCount().Get()
	if !known {
		behind = append(behind, "?")
	} else if pools > 0 {
		behind = append(behind, model.Plural(pools, "pool"))
	}
	if addons := len(addon.Behind(cluster.Addons.Installed)); addons > 0 {
		behind = append(behind, model.Plural(addons, "add-on"))
	}
	if behind == nil {
		return styles.Dim("no pool")
	}
	return styles.Plain(strings.Join(behind, ", "))
}

func addonsCell(addons fleet.ClusterAddons) styles.Text {
	behind := addon.Behind(addons.Installed)
	if len(behind) == 0 {
		return styles.Dim(addons.Text())
	}
	return styles.Warn(model.ListSome(behind, addonsShown))
}

func addAddons(doc *layout.Document, addons fleet.ClusterAddons) {
	label := styles.Dim("Add-ons behind  ")
	if !addons.AreKnown {
		doc.Wrap(styles.Dim("not known"), label)
	}
	for _, one := range addons.Installed {
		if one.Newer != "" {
			doc.Wrap(styles.Warn(fmt.Sprintf("%s %s → %s", one.Name, one.Version, one.Newer)), label)
			label = styles.Space(len(label.Value))
		}
	}
}

func explainCluster(doc *layout.Document, cluster *fleet.Cluster, support styles.Text) {
	lifecycle := cluster.Lifecycle
	doc.Item(styles.MarkUnknown, styles.Warn(cmp.Or(cluster.ListError, cluster.LifecycleError)))
	if support.Value == "?" {
		support = styles.Dim("no date is known")
	}
	if strings.HasPrefix(support.Value, "upstream") {
		support.Value += "; its provider gives no date, and may support it for longer"
	}
	if extended := lifecycle.EndOfExtendedSupport; !extended.IsZero() {
		support.Value += "; extended until " + extended.UTC().Format(time.DateOnly)
	}
	doc.Wrap(support, styles.Dim("End of support  "))
	automatic := cmp.Or(string(lifecycle.AutoUpgrade), "not known") + words.Labelled(": ", lifecycle.AutoUpgradeDetail)
	doc.Wrap(styles.Plain(automatic), styles.Dim("Auto-upgrade    "))
	addAddons(doc, cluster.Addons)
	doc.Gap()
	rows, behind := [][]styles.Text{layout.Header("POOL", "VERSION", "NEWER IMAGE")}, cluster.PoolsBehind()
	for _, row := range cluster.Rows {
		version := styles.Plain(words.Version(row.Version))
		if slices.Contains(behind, row) {
			version = styles.Warn(cmp.Or(string(row.Version), "?") + ", behind")
		}
		rows = append(rows, layout.Texts(styles.Plain(row.Name), version, styles.Dim(row.NewerImage)))
	}
	doc.Table(rows)
}
