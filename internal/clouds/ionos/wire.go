package ionos

import (
	"cmp"
	"strings"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// properties are the part of a resource that differs by its kind.
type properties interface {
	// fields returns those that a resource in this state must have.
	fields(state string) cloudkit.Fields
}

type resource[P properties] struct {
	ID         string
	Metadata   struct{ State, Etag string }
	Properties P
}

func (r resource[P]) check() error {
	fields := r.Properties.fields(r.Metadata.State)
	fields["id"], fields["metadata.state"] = r.ID != "", r.Metadata.State != ""
	return fields.Require("resource " + r.ID)
}

// is checks the reply to a request for one resource.
func is[P properties](id string) func(resource[P]) error {
	return func(r resource[P]) error { return cmp.Or(cloudkit.SameObject(id, r.ID), r.check()) }
}

type collection[P properties] struct {
	Href  string
	Items []resource[P]
}

// childrenOf checks the reply to a request for a list. parent is empty for the list of clusters.
func childrenOf[P properties](parent string) func(collection[P]) error {
	return func(list collection[P]) error {
		if list.Href != "" && !strings.Contains(list.Href, parent) {
			return cloudkit.Unexpected("the list does not belong to %s", parent)
		}
		return cloudkit.Fields{"items": list.Items != nil}.Require("the list")
	}
}

// sound returns the items that can be believed, and the first error of the others.
func (list collection[P]) sound() ([]resource[P], error) {
	var items []resource[P]
	var first error
	for _, item := range list.Items {
		if err := item.check(); err != nil {
			first = cmp.Or(first, err)
			continue
		}
		items = append(items, item)
	}
	return items, first
}

type clusterProperties struct {
	Name, Location                                   string
	K8sVersion                                       model.Version
	AvailableUpgradeVersions, ViableNodePoolVersions []model.Version
	// An upgrade sends these back.
	APISubnetAllowList *[]string
	S3Buckets          *[]sdk.S3Bucket
	MaintenanceWindow  *sdk.KubernetesMaintenanceWindow
}

func (p clusterProperties) fields(state string) cloudkit.Fields {
	return cloudkit.Fields{"name": p.Name != "", "k8sVersion": p.K8sVersion != "" || state == "DEPLOYING"}
}

type poolProperties struct {
	Name, AvailabilityZone   string
	NodeCount                model.Count
	StorageType              string
	StorageSize              int
	CoresCount, RAMSize      int
	K8sVersion               model.Version
	AvailableUpgradeVersions []model.Version
	AutoScaling              struct{ MinNodeCount, MaxNodeCount model.Count }
	MaintenanceWindow        struct{ DayOfTheWeek, Time string }
	PublicIps                []string
	Labels                   map[string]string
	Taints                   []model.Taint
}

func (p poolProperties) fields(state string) cloudkit.Fields {
	low, high := p.AutoScaling.MinNodeCount, p.AutoScaling.MaxNodeCount
	return cloudkit.Fields{
		"name": p.Name != "", "nodeCount": p.NodeCount.IsKnown(), "k8sVersion": p.K8sVersion != "" || state == "DEPLOYING",
		"minNodeCount": low.IsKnown() || high.Or(0) == 0, "maxNodeCount": high.IsKnown() || low.Or(0) == 0,
	}
}

type nodeProperties struct {
	Name, PrivateIP string
	K8sVersion      model.Version
}

func (p nodeProperties) fields(state string) cloudkit.Fields {
	return cloudkit.Fields{"k8sVersion": p.K8sVersion != "" || state != "READY"}
}
