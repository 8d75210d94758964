package ionos

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// rollOf is the same for every pool. IONOS chooses the zone of a new node unless the pool names one.
func rollOf(model.Pool) model.Roll {
	return model.Roll{Surge: 1, AtOnce: 1, DrainLimit: time.Hour, DrainEnd: model.DrainDeletesPods}
}
