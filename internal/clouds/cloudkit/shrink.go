package cloudkit

import (
	"errors"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// refuseShrink is model.RefuseShrink with the class of error that Send returns.
func refuseShrink(pool model.Pool, write model.Write, perZone bool) error {
	err := model.RefuseShrink(pool, write, perZone)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, model.ErrSizeUnknown):
		return Reclassify(err, transport.Denied)
	}
	return Reclassify(err, transport.Conflict)
}
