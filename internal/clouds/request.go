package clouds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// Request is a write that is ready to leave. A cloud builds Describe and Send
// on the same Request, so what is shown is what is sent.
type Request struct {
	Line string
	Send func(context.Context) error
}

// Planner turns a write into a request. It is pure.
type Planner func(model.Pool, model.Write) (Request, error)

// Describe implements Writer.Describe.
func (plan Planner) Describe(pool model.Pool, write model.Write) (string, error) {
	if pool.ReadOnly != "" {
		return "", Unsupported("%s cannot be changed: %s", pool.Name, pool.ReadOnly)
	}
	request, err := plan(pool, write)
	return request.Line, err
}

// Send implements Writer.Send. No write to a pool gets past it without RefuseShrink.
func (plan Planner) Send(ctx context.Context, pool model.Pool, write model.Write, perZone bool) error {
	if pool.ReadOnly != "" {
		return Unsupported("%s cannot be changed: %s", pool.Name, pool.ReadOnly)
	}
	if write.Kind != model.WriteControlPlane && write.Kind != model.WriteCancel {
		if err := RefuseShrink(pool, write, perZone); err != nil {
			return err
		}
	}
	request, err := plan(pool, write)
	if err != nil {
		return err
	}
	return request.Send(ctx)
}

// Line words a request whose body is JSON.
func Line(call string, body any) string {
	text, _ := json.Marshal(body)
	return call + " " + string(text)
}

// Unsupported is the error for something that a cloud cannot do.
func Unsupported(format string, args ...any) error {
	return transport.Errorf(transport.Unsupported, format, args...)
}

// Rejected is the error for a request that a cloud would not take.
func Rejected(format string, args ...any) error {
	return transport.Errorf(transport.Rejected, format, args...)
}

// CheckSize refuses bounds that are upside down, or that leave out a size which
// the request sets.
func CheckSize(bounds model.Bounds, size model.Count) error {
	n, sent := size.Get()
	switch {
	case bounds.Set && (bounds.Min < 0 || bounds.Min > bounds.Max):
		return Rejected("bounds %s are not valid: the minimum must lie between 0 and the maximum", bounds)
	case bounds.Set && sent && (n < bounds.Min || n > bounds.Max):
		return Rejected("a size of %d lies outside the bounds %s: change the size and the bounds together", n, bounds)
	}
	return nil
}

// VersionOnly refuses a target other than a version, on a cloud that has no other.
func VersionOnly(cloud string, target model.Target) error {
	if target.Image != "" || target.TemplateVersion != "" {
		return Unsupported("%s has no choice of node image or launch template: give a version with --to", cloud)
	}
	if !target.Version.Valid() {
		return Rejected("%q is not a version: give one with --to", target.Version)
	}
	return nil
}

// Advice is the next step for each class of error.
type Advice map[transport.Class]string

// Explain says what failed and what to do about it, and keeps the error's class.
func (advice Advice) Explain(doing string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	known, classified := errors.AsType[*transport.Error](transport.Unanswered(err))
	if !classified {
		return err
	}
	explained := *known
	explained.Message = fmt.Sprintf("cannot %s: %s", doing, model.Printable(known.Message))
	if next := advice[known.Class]; next != "" {
		explained.Message += "; " + next
	}
	return &explained
}

// Reclassify returns err with another class, where a cloud's status code misleads.
func Reclassify(err error, class transport.Class) error {
	return &transport.Error{Class: class, Message: err.Error(), RetryAfter: transport.RetryAfterOf(err)}
}

// Newer returns the versions after than, oldest first and once each.
func Newer(than model.Version, versions ...model.Version) []model.Version {
	newer := slices.DeleteFunc(slices.Clone(versions), func(v model.Version) bool { return v.Compare(than) <= 0 })
	slices.SortStableFunc(newer, model.Version.Compare)
	return slices.Compact(newer)
}

// NextMinor returns the newer versions that are at most one minor after than.
func NextMinor(than model.Version, versions ...model.Version) []model.Version {
	return slices.DeleteFunc(Newer(than, versions...), func(v model.Version) bool { return than.MinorsBehind(v) > 1 })
}

// Running counts the machines that run. It is unknown if machines is nil.
func Running(machines []model.Machine) model.Count {
	if machines == nil {
		return model.Count{}
	}
	running := 0
	for _, machine := range machines {
		if machine.State == model.MachineRunning {
			running++
		}
	}
	return model.Known(running)
}

// Behind returns the ids of the machines known to be older than version.
func Behind(machines []model.Machine, version model.Version) (ids []string) {
	for _, machine := range machines {
		if machine.Version.Valid() && machine.Version.Compare(version) < 0 {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}

// AllRunning reports whether the pool has all its machines and each of them runs.
func AllRunning(pool model.Pool) bool {
	running, known := Running(pool.Machines).Get()
	return known && running == len(pool.Machines) && running >= pool.Desired.Or(0)
}
