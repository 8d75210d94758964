package operation

import (
	"fmt"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/machine"
)

// NodeLimit is the scale of a NodePool.
type NodeLimit struct{ Scale }

// Step implements Operation.
func (o NodeLimit) Step(s *machine.Step) machine.Action {
	s.MaxAttempts = maxScaleAttempts
	if action, unresolved := s.FollowPendingWrite(); unresolved {
		return action
	}
	write, err := NodeLimitWrite(s.Pool, s.Can, o.Request)
	switch {
	case s.Pool.Max == o.Request.Max:
		return endScale(s)
	case err != nil:
		return s.Fail("%v", err)
	}
	return s.Write("set the node limit", write)
}

// NodeLimitWrite works out a scale of a NodePool. A limit removes no node, but one below the size stops replacements.
func NodeLimitWrite(pool model.Pool, can clouds.Capabilities, request ScaleRequest) (model.Write, error) {
	write := model.Write{Kind: model.WriteNodeLimit, NodeLimit: request.Max}
	if request.Desired.IsKnown() || request.Min.IsKnown() || !request.Max.IsKnown() {
		return write, fmt.Errorf("%s has no size or minimum to set: %s", pool.Ref, can.NoDesired)
	}
	size := max(pool.CurrentSize(), len(pool.Machines))
	write.AllowShrink = request.Max.Or(0) < size
	if write.AllowShrink && !request.AllowShrink {
		return write, fmt.Errorf("%s has %s, and above a limit of %s none that goes is replaced: %w",
			pool.Ref, model.Plural(size, "node"), request.Max, ErrShrinks)
	}
	return write, nil
}
