package gke

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"path"
	"slices"
	"time"

	container "google.golang.org/api/container/v1"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func (*client) Capabilities(pool model.Pool) clouds.Capabilities {
	return clouds.Capabilities{
		Roll:       rollOf(pool),
		Rollback:   rollbackOf(pool),
		SetDesired: true, SizePerZone: true, SizeIsSeparate: true, MinimumFirst: true, Cancel: true, Settle: time.Minute,
		RollNote:    rollNote(pool),
		RemovalNote: "The instance is deleted from its instance group, whose size falls by one.",
		// The bounds are the autoscaler's, and an instance group knows nothing of them.
		RemovesBelowMinimum: true,
		SizeWarning: "Setting the size rewrites initial_node_count. " +
			"If Terraform sets that and does not ignore it, its next apply replaces the pool.",
	}
}

func rollNote(pool model.Pool) string {
	if pool.RollStrategy == blueGreen {
		return "GKE builds a second set of nodes, drains the first, and deletes it after the soak time. " +
			"A disruption budget holds a node until the soak ends; then its pods are removed anyway. An abort only pauses such a roll."
	}
	limit := "an hour"
	if pool.DrainTimeout > 0 {
		limit = model.Plural(int(math.Ceil(pool.DrainTimeout.Minutes())), "minute")
	}
	return "GKE replaces the nodes by the pool's upgrade strategy. " +
		"A disruption budget holds a node for " + limit + " at most; then its pods are removed anyway."
}

// BoundsFor never switches autoscaling off or on, which can restart the control
// plane. It changes to the total form where the per-zone one would be inexact.
func (*client) BoundsFor(pool model.Pool, minimum, maximum int) model.Bounds {
	if pool.Autoscaling == model.Off {
		return model.Bounds{}
	}
	zones, maximum := pool.ZoneCount(), max(minimum, maximum, 1)
	exact := minimum%zones == 0 && maximum%zones == 0 && minimum/zones >= pool.LargestZone()
	return model.Bounds{Set: true, Min: minimum, Max: maximum, PerZone: pool.PerZoneBounds && exact, Policy: pool.Policy}
}

func (c *client) Describe(pool model.Pool, write model.Write) (string, error) {
	return cloudkit.Planner(c.plan).Describe(pool, write)
}

func (c *client) Send(ctx context.Context, pool model.Pool, write model.Write) error {
	return cloudkit.Planner(c.plan).Send(ctx, pool, write, true)
}

func (c *client) plan(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	switch write.Kind {
	case model.WriteSize:
		if write.Desired.IsKnown() && pool.HasBounds(write.Bounds) {
			return c.setSize(pool, write.Desired.Or(0))
		}
		return c.setAutoscaling(pool, write.Bounds)
	case model.WriteRoll:
		// A pool that shows the target is in a downgrade, which the same request resumes.
		if write.HalfDone && !pool.Version.Matches(write.Target.Version) {
			return c.revertRoll(pool), nil
		}
		return c.roll(pool, write.Target.Version), cloudkit.VersionOnly("GKE", write.Target)
	case model.WriteRemove:
		return c.deleteInstance(pool, write.Machine)
	case model.WriteCancel:
		return c.cancel(pool), nil
	case model.WriteControlPlane:
		body := &container.UpdateMasterRequest{MasterVersion: string(write.Target.Version)}
		return c.request("POST clusters/"+pool.Cluster.Name+":updateMaster", body, func(ctx context.Context) (*container.Operation, error) {
			return c.locations.Clusters.UpdateMaster(string(pool.Cluster.ID), body).Context(ctx).Do()
		}), cloudkit.VersionOnly("GKE", write.Target)
	}
	return cloudkit.Request{}, cloudkit.Unsupported("GKE replaces a pool's nodes itself")
}

func (c *client) request(call string, body any, send func(context.Context) (*container.Operation, error)) cloudkit.Request {
	return cloudkit.Request{Line: cloudkit.Line(call, body), Send: func(ctx context.Context) error {
		operation, err := present(send(ctx))
		if err == nil {
			err = checkOperation(operation)
		}
		return c.explain(call, "container.clusters.update", err)
	}}
}

func (c *client) setSize(pool model.Pool, total int) (cloudkit.Request, error) {
	shares, err := cloudkit.PerZone(pool, total)
	if err != nil {
		return cloudkit.Request{}, err
	}
	body := &container.SetNodePoolSizeRequest{NodeCount: int64(shares[0]), ForceSendFields: []string{"NodeCount"}}
	return c.request("POST nodePools/"+pool.Name+":setSize", body, func(ctx context.Context) (*container.Operation, error) {
		return c.locations.Clusters.NodePools.SetSize(string(pool.ID), body).Context(ctx).Do()
	}), nil
}

// setAutoscaling sends the whole object, since what is left out becomes zero.
func (c *client) setAutoscaling(pool model.Pool, bounds model.Bounds) (cloudkit.Request, error) {
	scaling := &container.NodePoolAutoscaling{Enabled: bounds.Set, LocationPolicy: bounds.Policy, ForceSendFields: []string{"Enabled"}}
	switch {
	case !bounds.Set:
	case pool.RollStrategy == autoscaledBlueGreen && bounds.Min == bounds.Max:
		const format = "%s rolls by autoscaled blue-green, which needs room to grow: allow growth, or change its strategy"
		return cloudkit.Request{}, cloudkit.Unsupported(format, pool.Name)
	case bounds.Max < 1:
		return cloudkit.Request{}, cloudkit.Rejected("GKE needs a maximum of 1 or more")
	case bounds.PerZone:
		shares, err := cloudkit.PerZone(pool, bounds.Min, bounds.Max)
		if err != nil {
			return cloudkit.Request{}, err
		}
		scaling.MinNodeCount = int64(shares[0])
		scaling.MaxNodeCount = int64(shares[1])
		scaling.ForceSendFields = []string{"MinNodeCount"}
	default:
		scaling.TotalMinNodeCount = int64(bounds.Min)
		scaling.TotalMaxNodeCount = int64(bounds.Max)
		scaling.ForceSendFields = []string{"TotalMinNodeCount"}
	}
	body := &container.SetNodePoolAutoscalingRequest{Autoscaling: scaling}
	return c.request("POST nodePools/"+pool.Name+":setAutoscaling", body, func(ctx context.Context) (*container.Operation, error) {
		return c.locations.Clusters.NodePools.SetAutoscaling(string(pool.ID), body).Context(ctx).Do()
	}), cloudkit.CheckSize(bounds, model.Count{})
}

// roll is conditional on the bounds being as they were read, through the etag.
func (c *client) roll(pool model.Pool, to model.Version) cloudkit.Request {
	shown := &container.UpdateNodePoolRequest{NodeVersion: string(to)}
	return c.request("PUT nodePools/"+pool.Name, shown, func(ctx context.Context) (*container.Operation, error) {
		now, err := c.getPool(ctx, pool)
		if err != nil {
			return nil, err
		}
		if bounds, _ := toPool(pool.Cluster, now, nil, nil, nil).Bounds(); !pool.HasBounds(bounds) {
			return nil, cloudkit.Changed(pool)
		}
		body := &container.UpdateNodePoolRequest{NodeVersion: string(to), Etag: now.Etag}
		return c.locations.Clusters.NodePools.Update(string(pool.ID), body).Context(ctx).Do()
	})
}

func (c *client) cancel(pool model.Pool) cloudkit.Request {
	return cloudkit.Request{Line: "POST operations/{the roll of " + pool.Name + "}:cancel", Send: func(ctx context.Context) error {
		roll, err := c.newestRoll(ctx, pool)
		if err != nil || roll == nil || !isRunning(roll) || roll.Status == "ABORTING" {
			return err
		}
		name := locationOf(pool.Cluster) + "/operations/" + roll.Name
		_, err = c.locations.Operations.Cancel(name, &container.CancelOperationRequest{}).Context(ctx).Do()
		return c.explain("cancel the roll of "+pool.Name, "container.clusters.update", err)
	}}
}

// deleteInstance is the call with which the autoscaler removes a node.
func (c *client) deleteInstance(pool model.Pool, name string) (cloudkit.Request, error) {
	machine, _ := pool.MachineByID(name)
	groups := slices.DeleteFunc(slices.Clone(pool.Groups), func(link string) bool { return zoneOf(link) != machine.Zone })
	if len(groups) != 1 {
		return cloudkit.Request{}, cloudkit.Rejected("%s does not have one instance group in the zone of %s", pool.Name, name)
	}
	body := map[string][]string{"instances": {"zones/" + machine.Zone + "/instances/" + name}}
	line := cloudkit.Line("POST instanceGroupManagers/"+path.Base(groups[0])+"/deleteInstances", body)
	return cloudkit.Request{Line: line, Send: func(ctx context.Context) error {
		var operation struct{ Name string }
		call := cloudkit.Call{Method: http.MethodPost, URL: c.computeURL + groupPath(groups[0]) + "/deleteInstances", Body: body}
		err := c.compute.Do(ctx, call, &operation)
		err = cmp.Or(err, cloudkit.Fields{"name": operation.Name != ""}.Require("the operation"))
		return c.explain("delete instance "+name, "compute.instanceGroupManagers.update", err)
	}}, nil
}
