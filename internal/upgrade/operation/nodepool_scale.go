package operation

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// NodePoolScale sets a NodePool's node limit, a static one's replicas, or both.
type NodePoolScale struct {
	Scale
	// BesideRun means that another run holds the NodePool, so that nothing but a higher limit may be written.
	BesideRun bool
}

// Step implements Operation.
func (o NodePoolScale) Step(s *machine.Step) machine.Action {
	s.MaxAttempts = maxScaleAttempts
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	write, err := NodePoolScaleWrite(s.Pool, s.Can, o.Request)
	switch {
	case err != nil:
		return s.Fail("%v", err)
	case !write.NodeLimit.IsKnown() && !write.Desired.IsKnown():
		return endScale(s)
	case o.BesideRun && !OnlyRaisesNodeLimit(s.Pool, o.Request):
		return s.Fail("someone has changed its node limit since you confirmed; run the command again")
	case write.AllowShrink && o.Confirmed.Below(s.Pool.Desired):
		return s.Fail("it has grown to %d nodes since you confirmed; run the command again", s.Desired)
	case write.Desired.IsKnown():
		return s.Write("scale the NodePool", write)
	}
	return s.Write("set the node limit", write)
}

// OnlyRaisesNodeLimit reports whether a scale does nothing but raise a limit that a NodePool has. That harms no run.
func OnlyRaisesNodeLimit(pool model.Pool, request ScaleRequest) bool {
	return pool.Kind() == model.SubjectNodePool && pool.Max.Below(request.Max) && !request.Desired.IsKnown() && !request.Min.IsKnown()
}

// NodePoolScaleWrite works out a scale of a NodePool, and leaves out what is that way already.
// A limit removes no node, but one below the size stops replacements.
func NodePoolScaleWrite(pool model.Pool, can clouds.Capabilities, request ScaleRequest) (model.Write, error) {
	write := model.Write{Kind: model.WriteNodeLimit}
	switch {
	case request.Min.IsKnown() && can.SetDesired:
		return write, fmt.Errorf("%s has no minimum; set its size with --desired", pool.Ref)
	case request.Min.IsKnown(), request.Desired.IsKnown() && !can.SetDesired:
		return write, fmt.Errorf("%s has no size or minimum to set: %s", pool.Ref, can.NoDesired)
	}
	if request.Max != pool.Max {
		write.NodeLimit = request.Max
	}
	if request.Desired != pool.Desired {
		write.Desired = request.Desired
	}
	limit, size := pool.After(write).Max, max(pool.CurrentSize(), len(pool.Machines))
	if limit.Below(write.Desired) {
		return write, fmt.Errorf("a size of %s is above the limit of %s of %s; pass --max as well", write.Desired, limit, pool.Ref)
	}
	removesNodes := write.Desired.Below(pool.Desired)
	write.AllowShrink = removesNodes || write.NodeLimit.Below(model.Known(write.Desired.Or(size)))
	switch {
	case !write.AllowShrink || request.AllowShrink:
		return write, nil
	case removesNodes:
		return write, fmt.Errorf("%s has %s, and this sets size %s → %s: %w",
			pool.Ref, model.Plural(size, "node"), pool.Desired, write.Desired, ErrShrinks)
	}
	return write, fmt.Errorf("%s has %s, and above a limit of %s none that goes is replaced: %w",
		pool.Ref, model.Plural(size, "node"), request.Max, ErrShrinks)
}
