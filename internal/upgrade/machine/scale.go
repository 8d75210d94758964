package machine

import (
	"errors"
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
)

// WhyScale is the Action.Why of a scale's writes.
const WhyScale = "scale the pool"

// ErrShrinks marks a scale that removes nodes and was not allowed to.
var ErrShrinks = errors.New("that removes nodes, so it needs --allow-shrink")

// ScaleRequest holds the totals to set. An unknown count is left as it is.
type ScaleRequest struct {
	Desired, Min, Max model.Count
	AllowShrink       bool
}

// Scale is a scale that is under way.
type Scale struct {
	Request ScaleRequest
	// Confirmed is the desired size that the operator saw in the plan.
	Confirmed model.Count
}

func (s *step) scale() Action {
	pending := s.record.PendingWrite
	if action, unresolved := s.followPendingWrite(); unresolved {
		return action
	}
	request := s.scaleRequest()
	if s.sizeLanded && s.autoscalerMovedOn(pending.Write) {
		s.note("the autoscaler has since moved the size from %s to %d", pending.Write.Desired, s.desired)
		return s.enter(model.PhaseClosed)
	}
	write, err := ScaleWrite(s.pool, s.can, request)
	switch {
	case err != nil:
		return s.fail("%v", err)
	case Shows(s.pool, write) && s.pool.State != model.StateBusy:
		return s.enter(model.PhaseClosed)
	case s.locked():
		return waitForCloud()
	case s.pool.UnknownState() != "":
		return s.fail("the cloud reports %s, which poolguard does not know", s.pool.UnknownState())
	case write.AllowShrink && s.state.Scale.Confirmed.Below(s.pool.Desired):
		return s.fail("it has grown to %d nodes since you confirmed; run the command again", s.desired)
	}
	return s.write(WhyScale, write)
}

// scaleRequest also asks for a node that arrived between our read and our write, if the new bounds have room for it.
func (s *step) scaleRequest() ScaleRequest {
	request := s.state.Scale.Request
	if s.record.SizeToRestore <= request.Desired.Or(0) || !s.can.SetDesired {
		return request
	}
	size := s.desired
	if size < s.record.SizeToRestore {
		size = writableSize(s.pool, s.can, s.record.SizeToRestore)
	}
	if !s.bounds.Set || size <= s.bounds.Max {
		request.Desired = model.Known(size)
	}
	return request
}

// autoscalerMovedOn reports whether the pool has left the size that a write gave it.
func (s *step) autoscalerMovedOn(landed model.Write) bool {
	return landed.Desired.IsKnown() && landed.Desired != s.pool.Desired && !s.bounds.Pinned() && s.record.SizeToRestore <= s.desired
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
	case !asked && bounds.Set && boundsMoveSize(can):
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
		flag, n, zones, pool.Ref, n/zones*zones, roundUp(n, zones))
}
