package ibm

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

const noResize = "IBM takes no resize while a pool autoscales; change its bounds, and the autoscaler adds nodes when pods need them"

func (*client) Capabilities(pool model.Pool) clouds.Capabilities {
	can := clouds.Capabilities{
		Roll:       rollOf(pool),
		Rollback:   clouds.Rollback{Refusal: "IBM takes no downgrade"},
		SetDesired: pool.Autoscaling == model.Off, SizePerZone: true, SizeIsSeparate: true, ClientReplacesNodes: true,
		WriteDuringRoll: true,
		Removal:         clouds.RemovalRefills, RemovalNote: "IBM replaces the worker with one on the newest patch of its minor version.",
		RollNote: "poolguard drains one worker at a time, and IBM replaces it with a new one. " +
			"No node is added first, so the pool runs one node short, and it pauses if poolguard stops.",
	}
	if pool.Cluster.Kind == classic {
		can.RollNote = strings.Replace(can.RollNote, "replaces it with a new one", "reimages it in place", 1)
		can.Removal, can.RemovalNote = clouds.RemovalReimages, "IBM reloads the worker in place, "+
			"which wipes its disk and brings the newest patch."
	}
	if !can.SetDesired {
		can.NoDesired = noResize
	}
	return can
}

// BoundsFor keeps autoscaling on, or Terraform's count would apply again. Bounds
// are per zone, so the minimum is that of the largest.
func (*client) BoundsFor(pool model.Pool, minimum, maximum int) model.Bounds {
	if pool.Autoscaling == model.Off {
		return model.Bounds{}
	}
	zones := pool.ZoneCount()
	low := max((minimum+zones-1)/zones, pool.LargestZone())
	return model.Bounds{Set: true, PerZone: true, Min: low * zones, Max: max((maximum+zones-1)/zones, low, 1) * zones}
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
		return c.planSize(pool, write)
	case model.WriteReplace, model.WriteRemove:
		return c.planReplace(pool, write)
	case model.WriteControlPlane:
		// Without force, IBM keeps its own checks of version skew.
		body := map[string]any{"cluster": pool.Cluster.ID, "version": masterVersion(pool.Cluster, write.Target.Version), "force": false}
		request := c.request("update the master of "+pool.Cluster.Name, pool, http.MethodPost, "/v2/updateMaster", body)
		return request, cloudkit.VersionOnly("IBM", write.Target)
	}
	return cloudkit.Request{}, cloudkit.Unsupported("IBM has no call that starts or stops a roll: its workers are replaced one at a time")
}

func masterVersion(cluster model.Cluster, to model.Version) string {
	if platform(cluster) == openshift {
		return to.Short() + "_" + openshift
	}
	return to.Short()
}

func (c *client) request(doing string, pool model.Pool, method, path string, body map[string]any) cloudkit.Request {
	return cloudkit.Request{Line: cloudkit.Line(method+" "+path, body), Send: func(ctx context.Context) error {
		return c.do(ctx, call{doing: doing, method: method, path: path, cluster: pool.Cluster, body: body}, nil)
	}}
}

func (c *client) planSize(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	size, sent := write.Desired.Get()
	if sent && write.Bounds.Set && write.Desired != pool.Desired {
		return cloudkit.Request{}, cloudkit.Unsupported(noResize)
	}
	if !sent || write.Bounds.Set || !pool.HasBounds(write.Bounds) {
		return c.planBounds(pool, write.Bounds)
	}
	shares, err := cloudkit.PerZone(pool, size)
	if err != nil {
		return cloudkit.Request{}, err
	}
	body := map[string]any{"cluster": pool.Cluster.ID, "workerpool": pool.ID, "size": shares[0]}
	return c.request("resize "+pool.Name, pool, http.MethodPost, "/v2/resizeWorkerPool", body), nil
}

func (c *client) planReplace(pool model.Pool, write model.Write) (cloudkit.Request, error) {
	if write.Target.Image+write.Target.TemplateVersion != "" {
		return cloudkit.Request{}, cloudkit.VersionOnly("IBM", write.Target)
	}
	if pool.ReplaceBlocked != "" {
		return cloudkit.Request{}, cloudkit.Rejected("%s", pool.ReplaceBlocked)
	}
	doing := "replace worker " + write.Machine
	// Without update, only the patch level moves.
	update, action := true, "update"
	if write.Kind == model.WriteRemove {
		update, action = false, "reload"
	}
	body := map[string]any{"cluster": pool.Cluster.ID, "workerID": write.Machine, "update": update}
	request := c.request(doing, pool, http.MethodPost, "/v2/vpc/replaceWorker", body)
	if pool.Cluster.Kind == classic {
		path := "/v1/clusters/" + url.PathEscape(string(pool.Cluster.ID)) + "/workers/" + url.PathEscape(write.Machine)
		request = c.request(doing, pool, http.MethodPut, path, map[string]any{"action": action})
	}
	return cloudkit.Request{Line: request.Line, Send: func(ctx context.Context) error {
		if err := mayReplace(pool, write); err != nil {
			return err
		}
		return request.Send(ctx)
	}}, nil
}

// mayReplace allows one worker at a time, since IBM would take any number at once.
func mayReplace(pool model.Pool, write model.Write) error {
	target := write.Target.Version
	switch {
	case !slices.ContainsFunc(pool.Machines, func(m model.Machine) bool { return m.ID == write.Machine }):
		return transport.Errorf(transport.NotFound, "%s has no worker %s", pool.Name, write.Machine)
	case write.Kind == model.WriteReplace && target.MinorsBehind(pool.Cluster.Version) != 0:
		return cloudkit.Rejected("a new worker gets the master's version, %s, and not %s", pool.Cluster.Version.Short(), target.Short())
	case pool.Unrecognized != "":
		return transport.Errorf(transport.Busy, "%s shows %s, which poolguard does not know", pool.Name, pool.Unrecognized)
	case pool.State.InFlight(), len(pool.Machines) < pool.Desired.Or(0):
		return transport.Errorf(transport.Busy, "%s is still short of a worker", pool.Name)
	}
	return nil
}
