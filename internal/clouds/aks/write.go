package aks

import (
	"cmp"
	"context"
	"net/http"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	largestPool = 1000
	noResize    = "AKS takes no size while a pool autoscales; raise its minimum, and AKS adds the nodes"
)

func (*client) Capabilities(pool model.Pool) clouds.Capabilities {
	can := clouds.Capabilities{
		Roll:       rollOf(pool),
		Rollback:   rollbackOf(pool),
		SetDesired: pool.Autoscaling == model.Off, GrowsToMinimum: pool.Autoscaling == model.On,
		RemovalNote: "AKS deletes the machine. If it does not lower the count with it, the pool ends larger.",
		Cancel:      true, WriteRestartsRoll: true, Images: true,
		RollNote: "AKS adds a node, drains an old one and reimages it. " +
			"A drain that times out fails the roll, and any later write to the pool starts it again.",
	}
	if pool.RollStrategy == spot {
		can.RollNote = "AKS cordons each spot node and sends an eviction notice. It adds no node first and does not drain, " +
			"so disruption budgets do not count. After a failed roll, any write to the pool starts it again."
	}
	if !can.SetDesired {
		can.NoDesired = noResize
	}
	return can
}

// BoundsFor keeps autoscaling on: AKS refuses to switch it together with a count.
func (*client) BoundsFor(pool model.Pool, minimum, maximum int) model.Bounds {
	if pool.Autoscaling == model.Off {
		return model.Bounds{}
	}
	return model.Bounds{Set: true, Min: minimum, Max: max(minimum, maximum, 1)}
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
		return c.planRoll(pool, write.Target)
	case model.WriteCancel:
		return c.post(pool, "abort"), nil
	case model.WriteRemove:
		return c.deleteMachine(pool, write.Node), nil
	case model.WriteControlPlane:
		// The embedded pools would send their counts back, and the principal lacks its secret.
		edit := changes{"kubernetesVersion": write.Target.Version, "agentPoolProfiles": nil, "servicePrincipalProfile": nil}
		return c.putCluster(pool.Cluster, edit), cloudkit.VersionOnly("a control plane", write.Target)
	}
	return cloudkit.Request{}, cloudkit.Unsupported("AKS replaces a pool's nodes itself")
}

func (c *client) planSize(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	bounds := write.Bounds
	resizes := write.Desired.IsKnown() && write.Desired != pool.Desired
	minimumDoesIt := write.Desired == model.Known(bounds.Min) && pool.Desired.Below(write.Desired)
	switch {
	case max(bounds.Max, write.Desired.Or(0)) > largestPool:
		return cloudkit.Request{}, cloudkit.Rejected("an AKS pool has at most %d nodes", largestPool)
	case bounds.Set && resizes && !minimumDoesIt:
		return cloudkit.Request{}, cloudkit.Unsupported(noResize)
	case bounds.Set:
		edit := changes{"enableAutoScaling": true, "minCount": bounds.Min, "maxCount": bounds.Max}
		return c.putPool(pool, edit), cloudkit.CheckSize(bounds, model.Count{})
	case resizes && pool.HasBounds(bounds):
		return c.putPool(pool, changes{"count": write.Desired}), nil
	}
	return c.putPool(pool, changes{"enableAutoScaling": false, "minCount": nil, "maxCount": nil}), nil
}

func (c *client) planRoll(pool model.Pool, target model.Target) (cloudkit.Request, error) {
	latest := target.Image == "" || target.Image == model.LatestImage
	moves := target.Version != "" && !target.Version.Matches(pool.Version)
	switch {
	case target.Rollback:
		return c.planRollback(pool, target), nil
	case target.TemplateVersion != "":
		return cloudkit.Request{}, cloudkit.Unsupported("AKS has no launch templates: use --to, or --image latest")
	case !latest && (moves || target.Image != cmp.Or(pool.NewerImage, pool.Image)):
		return cloudkit.Request{}, cloudkit.Unsupported("AKS installs only the newest node image: use --image latest")
	case moves || target.Image == "":
		edit := changes{"orchestratorVersion": target.Version}
		return c.putPool(pool, edit), cloudkit.VersionOnly("AKS", model.Target{Version: target.Version})
	}
	return c.post(pool, "upgradeNodeImageVersion"), nil
}

func (c *client) post(pool model.Pool, action string) cloudkit.Request {
	return cloudkit.Request{Line: "POST agentPools/" + pool.Name + "/" + action, Send: func(ctx context.Context) error {
		err := c.rest.Do(ctx, cloudkit.Call{Method: http.MethodPost, URL: c.url(string(pool.ID) + "/" + action)}, nil)
		return c.explain("change pool "+pool.Name, "agentPools/"+action+"/action", err)
	}}
}

// deleteMachine takes the Node's name, which is the machine's too.
func (c *client) deleteMachine(pool model.Pool, name string) cloudkit.Request {
	body := map[string][]string{"machineNames": {name}}
	line := cloudkit.Line("POST agentPools/"+pool.Name+"/deleteMachines", body)
	return cloudkit.Request{Line: line, Send: func(ctx context.Context) error {
		err := c.rest.Do(ctx, cloudkit.Call{Method: http.MethodPost, URL: c.url(string(pool.ID) + "/deleteMachines"), Body: body}, nil)
		return c.explain("delete machine "+name, "agentPools/deleteMachines/action", err)
	}}
}
