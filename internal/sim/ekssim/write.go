package ekssim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func invalid(call sim.Call, format string, args ...any) sim.Reply {
	return refuse(call, http.StatusBadRequest, fmt.Sprintf(format, args...))
}

// admit answers a request that is malformed, is a repeat, or comes while busy.
func admit(call sim.Call, c *sim.Cluster, busy bool, body any, token *string) (reply sim.Reply, admitted bool) {
	if err := call.Decode(body); err != nil {
		return invalid(call, "%v", err), false
	}
	if i := slices.IndexFunc(c.Operations, func(o *sim.Operation) bool { return o.Note == *token }); i >= 0 && *token != "" {
		return update(c.Operations[i]), false
	}
	return refuse(call, http.StatusConflict, "Cannot start an update while another is in progress"), !busy
}

func updateConfig(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct {
		ClientRequestToken string
		ScalingConfig      struct{ MinSize, MaxSize, DesiredSize model.Count }
	}
	if reply, admitted := admit(call, p.Cluster, p.Busy(), &body, &body.ClientRequestToken); !admitted {
		return reply
	}
	sizes := body.ScalingConfig
	low := sizes.MinSize.Or(p.Bounds.Min)
	high := sizes.MaxSize.Or(p.Bounds.Max)
	checked := sizes.DesiredSize.Or(p.CopiedSize)
	switch {
	case high < 1:
		return invalid(call, "maxSize must be at least 1")
	case low > checked:
		return invalid(call, "Minimum capacity %d can't be greater than desired size %d", low, checked)
	case checked > high:
		return invalid(call, "desired capacity %d can't be greater than max size %d", checked, high)
	}
	p.Change(sim.Client, "UpdateNodegroupConfig", func() {
		p.Bounds.Min, p.Bounds.Max = low, high
		// The Auto Scaling group drags its size inside new bounds.
		p.SetDesired(min(max(sizes.DesiredSize.Or(p.Desired()), low), high))
		p.StartResize().Note = body.ClientRequestToken
	})
	return update(p.Operation)
}

func updateVersion(call sim.Call, p *sim.Pool) sim.Reply {
	var body struct {
		ClientRequestToken, ReleaseVersion string
		Version                            model.Version
		LaunchTemplate                     *struct{ ID, Name, Version string }
		Force                              bool
	}
	if reply, admitted := admit(call, p.Cluster, p.Busy(), &body, &body.ClientRequestToken); !admitted {
		return reply
	}
	custom, template := p.Setting("amiType") == `"CUSTOM"`, body.LaunchTemplate
	target := p.ReleaseOf(cmp.Or(body.Version, p.Cluster.Version))
	target.Image = cmp.Or(body.ReleaseVersion, target.Image)
	if custom {
		target = p.Release
	}
	switch {
	case custom && (body.Version != "" || body.ReleaseVersion != "" || template == nil):
		return invalid(call, "You cannot specify the field kubernetesVersion or releaseVersion when using a custom AMI")
	case template != nil && (p.Release.Template == "" || template.ID != templateID || template.Name != ""):
		return invalid(call, "The launch template must be the node group's own, given by id or by name")
	case !slices.Contains(p.Cluster.Account.Traits.Versions, target.Version),
		target.Version.Compare(p.Cluster.Version) > 0,
		target.Version.Behind(p.Release.Version) && !returnsTo(p.Rolled, target.Version, p.Cluster):
		return invalid(call, "Requested Nodegroup Kubernetes version %s is invalid", target.Version)
	case !custom && target.Image != LatestImage(target.Version) && target.Image != OlderImage(target.Version):
		return invalid(call, "Requested release version %s is not valid for kubernetes version %s", target.Image, target.Version)
	case strings.HasPrefix(p.Setting("amiType"), `"AL2_`) && target.Version.Compare("1.32") > 0:
		return invalid(call, "AMI Type %s is only supported for kubernetes versions 1.32 or earlier", p.Setting("amiType"))
	case model.Version(target.Image).Compare(model.Version(p.Release.Image)) < 0 && p.Cluster.Yes(OlderImagesAreRefused) &&
		target.Version == p.Release.Version:
		return invalid(call, "Requested release version %s is older than the node group's", target.Image)
	case p.Release.Template != "" && p.Cluster.Account.Lacks == RunInstances:
		const message = "You are not authorized to launch instances with this launch template."
		return failure(http.StatusBadRequest, "InvalidRequestException", message)
	case template != nil:
		target.Template = template.Version
	}
	p.Change(sim.Client, "UpdateNodegroupVersion", func() { p.StartRoll(target).Note = body.ClientRequestToken })
	return update(p.Operation)
}

func updateCluster(call sim.Call, c *sim.Cluster) sim.Reply {
	var body struct {
		ClientRequestToken string
		Version            model.Version
		Force              bool
	}
	if reply, admitted := admit(call, c, c.AnyRunning(), &body, &body.ClientRequestToken); !admitted {
		return reply
	}
	if body.Version.Behind(c.Version) {
		return rollBackCluster(call, c, body.Version, body.ClientRequestToken)
	}
	if !slices.Contains(c.NextVersions(), body.Version) {
		return invalid(call, "Unsupported Kubernetes minor version update from %s to %s", c.Version, body.Version)
	}
	if slices.ContainsFunc(c.ManagedPools(), func(p *sim.Pool) bool { return p.Release.Version != c.Version }) {
		return invalid(call, "Nodegroups must be updated to match cluster version %s before updating cluster version", c.Version)
	}
	notReady := usesRemovedAPI(c, body.Version) || slices.ContainsFunc(Insights, func(name string) bool { return c.Notes[name] == "ERROR" })
	if notReady && !body.Force && c.Yes(InsightsBlockUpgrades) {
		return failure(http.StatusBadRequest, "InvalidStateException", "The cluster has upgrade readiness errors.")
	}
	upgrade := c.StartUpgrade(sim.Client, body.Version)
	upgrade.Note = body.ClientRequestToken
	return update(upgrade)
}

// RollbackInsight names the insight that blocks a rollback, if a cluster's Notes give it a status.
const RollbackInsight = "API usage compatibility"

// returnsTo reports whether a version is that before the last roll or upgrade, within seven days of it.
func returnsTo(last *sim.Operation, version model.Version, c *sim.Cluster) bool {
	const window = 7*24*time.Hour + time.Hour // it counts from the end
	return last != nil && (last.From.Version == version || (last.Failed() && last.Target.Version == version)) &&
		c.Now().Sub(last.Started) < window
}

func rollBackCluster(call sim.Call, c *sim.Cluster, to model.Version, token string) sim.Reply {
	isAhead := func(p *sim.Pool) bool {
		return p.Count(func(m *sim.Machine) bool { return m.State == model.MachineRunning && to.Behind(m.Release.Version) }) > 0
	}
	isUnfit := func(a *sim.Addon) bool { return !Supports(a.Name, a.Version, to) }
	switch {
	case !returnsTo(c.Upgrade(), to, c):
		return invalid(call, "The cluster cannot be rolled back from %s to %s", c.Version, to)
	case slices.ContainsFunc(c.Pools, isAhead), slices.ContainsFunc(c.Addons, isUnfit), c.Notes[RollbackInsight] != "":
		return failure(http.StatusBadRequest, "InvalidStateException", "The cluster has rollback readiness errors.")
	}
	rollback := c.StartUpgrade(sim.Client, to)
	rollback.Note = token
	return update(rollback)
}
