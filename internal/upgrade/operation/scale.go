package operation

import (
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// maxScaleAttempts is low because a scale leaves nothing frozen, and someone is waiting for it.
const maxScaleAttempts = 7

// ErrShrinks marks a scale that removes nodes and was not allowed to.
var ErrShrinks = errors.New("that removes nodes, so it needs --allow-shrink")

// ScaleRequest holds the totals to set. An unknown count is left as it is.
type ScaleRequest struct {
	Desired, Min, Max model.Count
	AllowShrink       bool
}

// Scale sets the size or the bounds of a cloud's pool. It saves nothing to restore, so its record is never stored.
type Scale struct {
	Request ScaleRequest
	// Confirmed is the desired size that the operator saw in the plan.
	Confirmed model.Count
}

// Step implements Operation.
func (o Scale) Step(s *machine.Step) machine.Action {
	s.MaxAttempts = maxScaleAttempts
	if action, isUnwritable := s.WaitUntilWritable(); isUnwritable {
		return action
	}
	pending := s.Record.PendingWrite
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	if s.SizeLanded && autoscalerMovedOn(s, pending.Write) {
		s.Note("the autoscaler has since moved the size from %s to %d", pending.Write.Desired, s.Desired)
		return endScale(s)
	}
	write, err := ScaleWrite(s.Pool, s.Can, o.withLostNodes(s))
	switch {
	case err != nil:
		return s.Fail("%v", err)
	case Shows(s.Pool, write) && s.Pool.State != model.StateBusy:
		return endScale(s)
	case s.Locked():
		return machine.WaitForCloud()
	case s.Pool.UnknownState() != "":
		return s.Fail("the cloud reports %s, which poolguard does not know", s.Pool.UnknownState())
	case write.AllowShrink && o.Confirmed.Below(s.Pool.Desired):
		return s.Fail("it has grown to %d nodes since you confirmed; run the command again", s.Desired)
	}
	return s.Write("scale the pool", write)
}

func endScale(s *machine.Step) machine.Action {
	s.Record.Close()
	return machine.Action{}
}

// Explain implements Operation.
func (Scale) Explain(r *record.Record) Explanation {
	return Explanation{Name: "a scale", IfStopped: r.Ref + " may have been changed; `" + model.Program + " status` shows how it stands"}
}

// Conclude implements Operation.
func (Scale) Conclude(r *record.Record, seen machine.Observation) Conclusion {
	return Conclusion{Summary: r.Ref + ": " + r.Log.Before.ChangeTo(seen.Pool.Sizes())}
}

// withLostNodes also asks for a node that arrived between our read and our write, if the new bounds have room for it.
func (o Scale) withLostNodes(s *machine.Step) ScaleRequest {
	request := o.Request
	if s.Record.SizeToRestore <= request.Desired.Or(0) || !s.Can.SetDesired {
		return request
	}
	size := s.Desired
	if size < s.Record.SizeToRestore {
		size = machine.WritableSize(s.Pool, s.Can, s.Record.SizeToRestore)
	}
	if !s.Bounds.Set || size <= s.Bounds.Max {
		request.Desired = model.Known(size)
	}
	return request
}

// autoscalerMovedOn reports whether the pool has left the size that a write gave it.
func autoscalerMovedOn(s *machine.Step, landed model.Write) bool {
	return landed.Desired.IsKnown() && landed.Desired != s.Pool.Desired && !s.Bounds.Pinned() && s.Record.SizeToRestore <= s.Desired
}

// Shows reports whether the pool has the bounds and the size of a write.
func Shows(pool model.Pool, write model.Write) bool {
	return pool.HasBounds(write.Bounds) && (!write.Desired.IsKnown() || write.Desired == pool.Desired)
}

// ScaleWrite works out the write for a pool as just read. Its AllowShrink is set only if it does shrink.
func ScaleWrite(pool model.Pool, can clouds.Capabilities, request ScaleRequest) (model.Write, error) {
	bounds, err := requestedBounds(pool, request)
	if err != nil {
		return model.Write{}, err
	}
	write, current := model.Write{Kind: model.WriteSize, Bounds: bounds}, pool.Desired.Or(0)
	size, asked := request.Desired.Get()
	switch {
	case asked && size != current && !can.SetDesired:
		return write, fmt.Errorf("the size of %s cannot be set: %s", pool.Ref, can.NoDesired)
	case asked && bounds.Set && (size < bounds.Min || size > bounds.Max):
		return write, fmt.Errorf("a size of %d is outside the bounds %s of %s; pass --min or --max as well", size, bounds, pool.Ref)
	case asked && size != current && can.SizePerZone && size%pool.ZoneCount() != 0:
		return write, notPerZone(pool, "--desired", size)
	case !asked && bounds.Set && machine.BoundsMoveSize(can):
		size = min(max(current, bounds.Min), bounds.Max)
	case !asked:
		size = current
	}
	if size != current {
		write.Desired = model.Known(size)
	}
	write.AllowShrink = model.RefuseShrink(pool, write, can.SizePerZone) != nil
	if write.AllowShrink && !request.AllowShrink {
		change := pool.Sizes().ChangeTo(pool.After(write).Sizes())
		return write, fmt.Errorf("%s has %s, and this sets %s: %w", pool.Ref, model.Plural(current, "node"), change, ErrShrinks)
	}
	return write, nil
}

func requestedBounds(pool model.Pool, request ScaleRequest) (model.Bounds, error) {
	bounds, _ := pool.Bounds()
	if !request.Min.IsKnown() && !request.Max.IsKnown() {
		return bounds, nil
	}
	if !bounds.Set && (!request.Min.IsKnown() || !request.Max.IsKnown()) {
		const advice = "pass both --min and --max to switch autoscaling on, or --desired to resize it"
		return bounds, fmt.Errorf("%s has no bounds; %s", pool.Ref, advice)
	}
	if !bounds.Set {
		bounds = model.Bounds{Set: true, PerZone: pool.PerZoneBounds, Policy: pool.Policy}
	}
	bounds.Min, bounds.Max = request.Min.Or(bounds.Min), request.Max.Or(bounds.Max)
	switch {
	case bounds.Min > bounds.Max:
		return bounds, fmt.Errorf("a minimum of %d is above the maximum of %d; pass both --min and --max", bounds.Min, bounds.Max)
	case bounds.PerZone && bounds.Min%pool.ZoneCount() != 0:
		return bounds, notPerZone(pool, "--min", bounds.Min)
	case bounds.PerZone && bounds.Max%pool.ZoneCount() != 0:
		return bounds, notPerZone(pool, "--max", bounds.Max)
	}
	return bounds, nil
}

func notPerZone(pool model.Pool, flag string, n int) error {
	zones := pool.ZoneCount()
	return fmt.Errorf("%s %d cannot be shared evenly by the %d zones of %s; use %d or %d",
		flag, n, zones, pool.Ref, n/zones*zones, (n/zones+1)*zones)
}
