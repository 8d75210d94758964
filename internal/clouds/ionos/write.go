package ionos

import (
	"cmp"
	"context"
	"math"
	"regexp"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

func (*client) Capabilities(pool model.Pool) clouds.Capabilities {
	window := cmp.Or(pool.MaintenanceWindow, "not known")
	return clouds.Capabilities{
		Roll:       rollOf(pool),
		Rollback:   clouds.Rollback{Refusal: "IONOS takes no downgrade"},
		SetDesired: true, RemovalNote: "IONOS deletes the node, and the pool's count falls by one.",
		RollNote: "IONOS adds one node, which needs free server quota, then drains the oldest and deletes it, until all are new. " +
			"A disruption budget holds a node for an hour at most; then its pods are deleted anyway. " +
			"The pool takes no write until the roll ends, and it cannot be stopped.",
		NoRollAdvice: "IONOS replaces leftover nodes in the pool's next maintenance window (" + window +
			"); `" + model.Program + " abort` restores the bounds until then",
	}
}

// BoundsFor freezes by switching autoscaling off, since IONOS's Terraform provider
// refuses equal bounds. A pool that has equal bounds already keeps that form.
func (*client) BoundsFor(pool model.Pool, minimum, maximum int) model.Bounds {
	minimum = max(minimum, 1)
	hasEqualBounds := pool.Min.IsKnown() && pool.Min == pool.Max
	if maximum <= minimum && !hasEqualBounds {
		return model.Bounds{}
	}
	return model.Bounds{Set: true, Min: minimum, Max: max(minimum, maximum)}
}

func (c *client) Describe(pool model.Pool, write model.Write) (string, error) {
	return cloudkit.Planner(c.plan).Describe(pool, write)
}

func (c *client) Send(ctx context.Context, pool model.Pool, write model.Write) error {
	return cloudkit.Planner(c.plan).Send(ctx, pool, write, false)
}

func (c *client) plan(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	switch write.Kind {
	case model.WriteSize:
		return c.planSize(pool, write)
	case model.WriteRoll:
		// A struct literal, since the SDK's constructor would also set serverType.
		properties := sdk.KubernetesNodePoolPropertiesForPut{K8sVersion: new(string(write.Target.Version))}
		return c.putPool(pool, write, properties), cloudkit.VersionOnly("IONOS", write.Target)
	case model.WriteControlPlane:
		return c.putCluster(pool.Cluster, write.Target.Version), cloudkit.VersionOnly("IONOS", write.Target)
	case model.WriteRemove:
		return c.deleteNode(pool, write), nil
	case model.WriteCancel:
		return cloudkit.Request{}, cloudkit.Unsupported("IONOS cannot stop a roll: it runs to its end")
	}
	return cloudkit.Request{}, cloudkit.Unsupported("IONOS replaces a pool's nodes itself")
}

func count(pool model.Pool, write model.Write) int { return write.Desired.Or(pool.Desired.Or(0)) }

func (c *client) planSize(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	bounds, size := write.Bounds, count(pool, write)
	switch {
	case size < 1 || (bounds.Set && bounds.Min < 1):
		return cloudkit.Request{}, cloudkit.Rejected("an IONOS pool keeps at least one node: ask for 1 or more")
	case max(size, bounds.Max) > math.MaxInt32:
		return cloudkit.Request{}, cloudkit.Rejected("IONOS takes no size that large")
	}
	// An empty object switches autoscaling off; nil would keep it and 0/0 is refused.
	scaling := &sdk.KubernetesAutoScaling{}
	if bounds.Set {
		scaling.MinNodeCount = new(int32(bounds.Min))
		scaling.MaxNodeCount = new(int32(bounds.Max))
	}
	properties := sdk.KubernetesNodePoolPropertiesForPut{AutoScaling: scaling}
	return c.putPool(pool, write, properties), cloudkit.CheckSize(bounds, model.Known(size))
}

// putPool adds the count, which the API's schema requires and which is always obeyed.
func (c *client) putPool(pool model.Pool, write model.Write, properties sdk.KubernetesNodePoolPropertiesForPut) cloudkit.Request {
	properties.NodeCount = new(int32(count(pool, write)))
	send := func(ctx context.Context) error {
		_, err := read(c, "change pool "+pool.Name, is[poolProperties](string(pool.ID)), func(api *service) (*sdk.APIResponse, error) {
			body := sdk.KubernetesNodePoolForPut{Properties: &properties}
			return raw(api.K8sNodepoolsPut(ctx, string(pool.Cluster.ID), string(pool.ID)).KubernetesNodePool(body).Execute())
		})
		return busyIf(err, func() bool {
			now, err := c.ReadPool(ctx, pool)
			return err == nil && now.State.InFlight()
		})
	}
	return cloudkit.Request{Line: cloudkit.Line("PUT nodepools/"+pool.Name, properties), Send: send}
}

// putCluster sends back what it does not change, in case a PUT clears what it
// leaves out: without its allow list, the API server would be open to everyone.
func (c *client) putCluster(cluster model.Cluster, to model.Version) cloudkit.Request {
	readProperties := func(ctx context.Context) (sdk.KubernetesClusterPropertiesForPut, error) {
		item, err := c.getCluster(ctx, cluster)
		now := item.Properties
		return sdk.KubernetesClusterPropertiesForPut{
			Name: &now.Name, K8sVersion: new(string(to)),
			ApiSubnetAllowList: now.APISubnetAllowList, S3Buckets: now.S3Buckets, MaintenanceWindow: now.MaintenanceWindow,
		}, err
	}
	send := func(ctx context.Context) error {
		properties, err := cloudkit.ReadTwice(ctx, "cluster "+cluster.Name, readProperties)
		if err != nil {
			return err
		}
		id := string(cluster.ID)
		body := sdk.KubernetesClusterForPut{Properties: &properties}
		_, err = read(c, "upgrade cluster "+cluster.Name, is[clusterProperties](id), func(api *service) (*sdk.APIResponse, error) {
			return raw(api.K8sPut(ctx, id).KubernetesCluster(body).Execute())
		})
		return busyIf(err, func() bool {
			now, err := c.ReadCluster(ctx, cluster)
			return err == nil && now.State.InFlight()
		})
	}
	shown := sdk.KubernetesClusterPropertiesForPut{Name: &cluster.Name, K8sVersion: new(string(to))}
	return cloudkit.Request{Line: cloudkit.Line("PUT k8s/"+cluster.Name, shown) + ", with its other settings as read", Send: send}
}

var busyWords = regexp.MustCompile(`\b(ACTIVE|UPDATING|BUSY|in progress)\b`)

// busyIf tells a locked object from a bad request, which share a status code.
func busyIf(err error, inFlight func() bool) error {
	class := transport.ClassOf(err)
	if (class == transport.Rejected || class == transport.Conflict) && (busyWords.MatchString(err.Error()) || inFlight()) {
		return cloudkit.Reclassify(err, transport.Busy)
	}
	return err
}

func (c *client) deleteNode(pool model.Pool, write model.Write) cloudkit.Request {
	send := func(ctx context.Context) error {
		_, err := c.call("delete node "+write.Node, func(api *service) (*sdk.APIResponse, error) {
			return api.K8sNodepoolsNodesDelete(ctx, string(pool.Cluster.ID), string(pool.ID), write.Machine).Execute()
		})
		return busyIf(err, func() bool { return false })
	}
	return cloudkit.Request{Line: "DELETE nodepools/" + pool.Name + "/nodes/" + write.Machine, Send: send}
}
