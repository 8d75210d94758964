package model

import (
	"errors"
	"fmt"
)

// ErrSizeUnknown is wrapped by the error for a write to a pool whose true size cannot be read.
var ErrSizeUnknown = errors.New("refusing to write")

// RefuseShrink is the last check before a request leaves: it returns an error
// if the write could lower the desired size of the pool as just read. With
// perZone set, write.Desired will be shared evenly between the zones.
func RefuseShrink(pool Pool, write Write, perZone bool) error {
	desired, known := pool.Desired.Get()
	if pool.SizeDoubt != "" {
		return fmt.Errorf("%w to %s: %s", ErrSizeUnknown, pool.Name, pool.SizeDoubt)
	}
	if !known {
		return fmt.Errorf("%w to %s: its desired size cannot be read", ErrSizeUnknown, pool.Name)
	}
	if write.AllowShrink {
		return nil
	}
	size, sent := write.Desired.Get()
	share := size / pool.ZoneCount()
	switch {
	case sent && size < desired:
		return fmt.Errorf("%s wants %d nodes now, so a size of %d would shrink it", pool.Name, desired, size)
	case sent && perZone && share < pool.LargestZone():
		return fmt.Errorf("one zone of %s has %d nodes, so %d a zone would shrink it", pool.Name, pool.LargestZone(), share)
	case write.Kind == WriteSize && write.Bounds.Set && write.Bounds.Max < desired:
		return fmt.Errorf("%s wants %d nodes now, above a maximum of %d", pool.Name, desired, write.Bounds.Max)
	}
	return nil
}
