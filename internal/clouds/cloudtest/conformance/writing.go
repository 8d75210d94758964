package conformance

import (
	"errors"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/transport"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/operation"
)

var fixedSize = cloudtest.Spec{Pools: []sim.PoolSpec{{Name: "workers", Sizes: []int{3}}}}

var writing = []scenario{
	{name: "scale the bounds", test: scaleBounds},
	{name: "scale a fixed pool, and shrink it only when allowed", test: scaleSize, spec: fixedSize},
	{name: "the client itself refuses to shrink", test: clientRefusesShrink},
	{name: "what BoundsFor gives reads back equal", test: boundsReadBack},
	{name: "freeze and thaw", test: freezeAndThaw},
	{name: "read-only mode sends no write", test: readOnly},
	{name: "what the cloud cannot do is refused unsent", test: unsupported},
}

func scaleBounds(t *trial) {
	want := t.before.Bounds
	want.Min, want.Max = want.Min+t.zones(), want.Max+t.zones()
	t.Must(t.scale(upgrade.ScaleRequest{Min: model.Known(want.Min), Max: model.Known(want.Max)}))
	equal(t, "bounds", t.Truth().Bounds, want)
	equal(t, "desired", t.Truth().Desired(), t.before.Desired())
	equal(t, "writes", t.Writes(), 1)
	t.wantHarmless()
}

func scaleSize(t *trial) {
	to := func(size int) (request upgrade.ScaleRequest) {
		request.Desired = model.Known(size)
		if t.before.Bounds.Set { // a cloud on which fixed means equal bounds
			request.Min, request.Max = request.Desired, request.Desired
		}
		return request
	}
	t.Must(t.scale(to(5)))
	equal(t, "grown", t.Truth().Desired(), 5)
	t.wantHarmless()
	t.Settled()
	shrink := to(2)
	equal(t, "refused", errors.Is(t.scale(shrink), operation.ErrShrinks), true)
	shrink.AllowShrink = true
	t.Must(t.scale(shrink))
	equal(t, "shrunk", t.Truth().Desired(), 2)
}

func clientRefusesShrink(t *trial) {
	smaller, low := t.before.Desired()-t.zones(), t.before.Bounds
	low.Max = smaller
	t.WantError(t.Send(model.Write{Kind: model.WriteSize, Bounds: t.before.Bounds, Desired: model.Known(smaller)}), transport.Conflict)
	t.WantError(t.Send(model.Write{Kind: model.WriteSize, Bounds: low}), transport.Conflict)
	equal(t, "writes", t.Writes(), 0)
}

func boundsReadBack(t *trial) {
	size := t.before.Desired()
	mayGrow := t.Client.BoundsFor(t.Read(), size, size+1)
	frozen := t.Client.BoundsFor(t.Read(), size, size)
	for _, want := range []model.Bounds{mayGrow, frozen, t.before.Bounds} {
		got, _ := t.Apply(model.Write{Kind: model.WriteSize, Bounds: want}).Bounds()
		equal(t, "bounds", got, want)
	}
	t.wantHarmless()
}

func freezeAndThaw(t *trial) {
	t.Must(t.freeze())
	for _, demand := range []int{1, 100} {
		t.World.SetDemand(t.Pool, demand)
		time.Sleep(10 * time.Minute)
		equal(t, "size while frozen", t.Truth().Desired(), t.before.Desired())
	}
	t.World.SetDemand(t.Pool, t.before.Desired())
	t.Must(t.run(upgrade.Request{Action: upgrade.ActionThaw}))
	equal(t, "bounds", t.Truth().Bounds, t.before.Bounds)
	t.wantHarmless()
	t.World.SetDemand(t.Pool, 1)
	time.Sleep(10 * time.Minute)
	equal(t, "size once thawed", t.Truth().Desired(), t.before.Bounds.Min)
}

// everyWrite holds one write of each kind that fits the pool.
func (t *trial) everyWrite(pool model.Pool) []model.Write {
	size := t.before.Desired()
	target := model.Target{Version: t.To}
	machine := "none"
	if len(pool.Machines) > 0 {
		machine = pool.Machines[0].ID
	}
	return []model.Write{
		{Kind: model.WriteSize, Bounds: t.Client.BoundsFor(pool, size, size)},
		{Kind: model.WriteRoll, Target: target},
		{Kind: model.WriteReplace, Target: target, Machine: machine},
		{Kind: model.WriteControlPlane, Target: model.Target{Version: t.Next}},
	}
}

func readOnly(t *trial) {
	pool, sent := t.Read(), t.Account.Traffic().Writes
	t.Env.ReadOnly = true
	t.Reopen()
	equal(t, "it still lists", t.Listed().Desired, pool.Desired)
	equal(t, "it still reads", t.Read().Desired, pool.Desired)
	for _, write := range t.everyWrite(pool) {
		if _, err := t.Client.Describe(pool, write); err == nil {
			t.WantError(t.Client.Send(t.context(), pool, write), transport.ReadOnly)
		}
	}
	equal(t, "an upgrade fails", t.upgrade(upgrade.Request{}) != nil, true)
	equal(t, "writes to the cloud", t.Account.Traffic().Writes, sent)
	equal(t, "writes to the cluster", t.Cluster.Traffic().Writes, 0)
}

func unsupported(t *trial) {
	pool := t.Read()
	can, target := t.Client.Capabilities(pool), model.Target{Version: t.To}
	roll, other := model.WriteRoll, model.WriteReplace
	if can.ClientReplacesNodes {
		roll, other = other, roll
	}
	refused := []model.Write{{Kind: other, Target: target}}
	if !can.Cancel {
		refused = append(refused, model.Write{Kind: model.WriteCancel})
	}
	if !can.SetDesired {
		equal(t, "it says why the size cannot be set", can.NoDesired != "", true)
		larger := model.Known(t.before.Desired() + t.zones())
		refused = append(refused, model.Write{Kind: model.WriteSize, Bounds: t.before.Bounds, Desired: larger})
	}
	if !can.Images {
		refused = append(refused, model.Write{Kind: roll, Target: model.Target{Image: model.LatestImage}})
	}
	if !can.Templates {
		refused = append(refused, model.Write{Kind: roll, Target: model.Target{TemplateVersion: "2"}})
	}
	for _, write := range refused {
		_, err := t.Client.Describe(pool, write)
		t.WantError(err, transport.Unsupported)
		t.WantError(t.Client.Send(t.context(), pool, write), transport.Unsupported, err.Error())
	}
	equal(t, "writes", t.Writes(), 0)
}
