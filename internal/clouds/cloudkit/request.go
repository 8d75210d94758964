package cloudkit

import (
	"context"
	"encoding/json"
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

// Send implements Writer.Send. No write to a pool gets past it without refuseShrink.
func (plan Planner) Send(ctx context.Context, pool model.Pool, write model.Write, perZone bool) error {
	if pool.ReadOnly != "" {
		return Unsupported("%s cannot be changed: %s", pool.Name, pool.ReadOnly)
	}
	if !slices.Contains([]model.WriteKind{model.WriteControlPlane, model.WriteAddon, model.WriteCancel}, write.Kind) {
		if err := refuseShrink(pool, write, perZone); err != nil {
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

// LoggedOut is the error for credentials that are missing or cannot be used.
func LoggedOut(format string, args ...any) error {
	return transport.Errorf(transport.LoggedOut, format, args...)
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

// PerZone divides totals between the pool's zones, and refuses any that leaves a rest.
func PerZone(pool model.Pool, totals ...int) ([]int, error) {
	shares, zones := make([]int, len(totals)), pool.ZoneCount()
	for i, total := range totals {
		shares[i] = total / zones
		if total%zones != 0 {
			below := shares[i] * zones
			const format = "%s is sized per zone and has %d zones, so %d cannot be set: use %d or %d"
			return nil, Rejected(format, pool.Name, zones, total, below, below+zones)
		}
	}
	return shares, nil
}

// Changed is the error for a pool that is no longer as it was read.
func Changed(pool model.Pool) error {
	return transport.Errorf(transport.Conflict, "%s has changed since it was read", pool.Name)
}

// AutoUpgradeUnknown fails the check, since a rollback that the cloud redoes replaces every node twice.
func AutoUpgradeUnknown(err error) model.Check {
	return model.Failed(model.CheckAutoUpgrade, "it is not known whether the cloud would upgrade it again: "+err.Error(), "Try again.")
}
