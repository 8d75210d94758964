package clouds

import (
	"errors"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// RefuseShrink is model.RefuseShrink with the class of error that Send returns.
func RefuseShrink(pool model.Pool, write model.Write, perZone bool) error {
	err := model.RefuseShrink(pool, write, perZone)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, model.ErrSizeUnknown):
		return transport.Errorf(transport.Denied, "%v", err)
	}
	return transport.Errorf(transport.Conflict, "%v", err)
}
