package terraform

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/catalog"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// generatedPrefix starts the name that a provider makes up when given none.
const generatedPrefix = "terraform-"

// minGuessedPrefix is the shortest known start of an unknown name that is worth matching on.
const minGuessedPrefix = 3

var (
	locationPath = regexp.MustCompile(`projects/([^/]+)/(?:locations|zones)/([^/]+)/`)
	arnRegion    = regexp.MustCompile(`^arn:[^:]+:[^:]+:([^:]+):(\d+):`)
)

func (v view) identity() tfmodel.Identity {
	k, resource := v.kind, v.resourceView()
	id := tfmodel.Identity{Region: resource.text(k.Region), Project: resource.text(k.Project)}
	v.name(&id)
	cluster := resource.value(k.Cluster)
	text, _ := cluster.Text()
	id.SecretCluster = cluster.Secret
	switch {
	case k.OpaqueCluster != nil && k.OpaqueCluster.MatchString(text):
		id.ClusterID, id.ClusterName = model.ClusterID(text), cluster.Cluster
	case strings.Contains(text, "/"):
		id.ClusterID, id.ClusterName = model.ClusterID(text), lastStep(text)
	default:
		id.ClusterName = cmp.Or(cluster.Cluster, text, v.taggedCluster())
	}
	if id.ClusterName == "" {
		id.ClusterDoubt = doubtOf(cluster.Cause)
	}
	if match := locationPath.FindStringSubmatch(text); match != nil {
		id.Project, id.Region = match[1], match[2]
	}
	return id
}

func (v view) name(id *tfmodel.Identity) {
	name, prefix := v.value(v.kind.Name), v.value(v.kind.Prefix)
	id.Name, _ = name.Text()
	id.Name = cmp.Or(id.Name, v.kind.FixedName)
	if id.Name != "" {
		return
	}
	id.Prefix, _ = prefix.Text()
	if id.Prefix != "" {
		return
	}
	if name.Known() && prefix.Known() {
		id.Prefix, id.PrefixGuessed = generatedPrefix, true
		return
	}
	id.NameDoubt = doubtOf(cmp.Or(name.Cause, prefix.Cause))
	if start := cmp.Or(name.Prefix(), prefix.Prefix()); len(start) >= minGuessedPrefix {
		id.Prefix, id.PrefixGuessed = start, true
	}
}

func lastStep(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// recordedIdentity names the pool that exists, which is not the configured one
// if the apply renames it.
func (v view) recordedIdentity(configured tfmodel.Identity) tfmodel.Identity {
	id := v.identity()
	if id.Name == "" && v.kind.Behaviour.MatchedBy != tfmodel.ByNodePoolID {
		return configured
	}
	own := cmp.Or(v.text(v.kind.InlineID), v.resourceView().text(v.kind.ID))
	if own != "" && v.kind.IDInfix != "" {
		own += v.kind.IDInfix + id.Name
	}
	id.ID = model.PoolID(own)
	if match := arnRegion.FindStringSubmatch(own); match != nil {
		id.Region, id.Project = match[1], match[2]
	}
	id.ClusterName = cmp.Or(id.ClusterName, configured.ClusterName)
	id.SecretCluster = id.SecretCluster || configured.SecretCluster
	return id
}

// fromProvider fills in what the resource leaves to its provider block.
func (v view) fromProvider(id *tfmodel.Identity, instance *eval.Instance) {
	k := v.kind
	provider := instance.Provider()
	if k.ProviderRegion != "" && v.resourceView().value(k.Region).Null() {
		id.Region, _ = provider.Attr(k.ProviderRegion).Text()
	}
	if k.ProviderProject != "" && id.Project == "" && v.resourceView().value(k.Project).Null() {
		id.Project, _ = provider.Attr(k.ProviderProject).Text()
	}
}

// tags lists the keys and values in which a group's tags may mention Kubernetes.
func (v view) tags() []tfvalue.Value {
	var tags []tfvalue.Value
	for _, name := range v.kind.NodeTags {
		tags = append(tags, v.pool.Attr(name))
		blocks, _ := v.pool.Blocks(name)
		for _, block := range blocks {
			tags = append(tags, block.Attr("key"))
		}
	}
	return tags
}

// taggedAsNodes reports whether the tags show the machines to be Kubernetes nodes.
func (v view) taggedAsNodes() bool {
	return len(v.kind.NodeTags) == 0 || slices.ContainsFunc(v.tags(), func(tag tfvalue.Value) bool {
		text := strings.Join(tag.Strings(), "\n")
		return slices.ContainsFunc(catalog.NodeMarks, func(mark string) bool { return strings.Contains(text, mark) })
	})
}

// taggedCluster is the cluster that the tags name, if they do.
func (v view) taggedCluster() string {
	for _, tag := range v.tags() {
		for _, text := range tag.Strings() {
			if name, ok := strings.CutPrefix(text, catalog.ClusterTag); ok && tag.Known() && !tag.Secret {
				return name
			}
		}
	}
	return ""
}
