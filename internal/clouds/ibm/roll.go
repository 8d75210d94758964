package ibm

import "github.com/poolguard/poolguard/internal/model"

// rollOf describes our own roll: one worker at a time, with no surge and no limit on a drain.
func rollOf(model.Pool) model.Roll {
	return model.Roll{AtOnce: 1, KeepsZone: true, DrainEnd: model.DrainWaits}
}
