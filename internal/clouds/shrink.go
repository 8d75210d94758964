package clouds

import (
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// RefuseShrink is the last line of defence before a request leaves: it returns
// an error if the write could lower the desired size of the pool as just read.
// With perZone set, write.Desired will be shared evenly between the zones.
func RefuseShrink(pool model.Pool, write model.Write, perZone bool) error {
	desired, known := pool.Desired.Get()
	if pool.SizeDoubt != "" {
		return transport.Errorf(transport.Denied, "refusing to write to %s: %s", pool.Name, pool.SizeDoubt)
	}
	if !known {
		return transport.Errorf(transport.Denied, "refusing to write to %s: its desired size cannot be read", pool.Name)
	}
	if write.AllowShrink {
		return nil
	}
	if size, sent := write.Desired.Get(); sent {
		if size < desired {
			return transport.Errorf(transport.Conflict, "%s wants %d nodes now, so a size of %d would shrink it", pool.Name, desired, size)
		}
		if share := size / pool.ZoneCount(); perZone && share < pool.LargestZone() {
			return transport.Errorf(transport.Conflict, "one zone of %s has %d nodes, so %d a zone would shrink it", pool.Name, pool.LargestZone(), share)
		}
	}
	if write.Kind == model.WriteSize && write.Bounds.Set && write.Bounds.Max < desired {
		return transport.Errorf(transport.Conflict, "%s wants %d nodes now, above a maximum of %d", pool.Name, desired, write.Bounds.Max)
	}
	return nil
}
