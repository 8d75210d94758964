package sim

import (
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// EndOfSupport is counted from today, so that the demo never grows old. The oldest
// version on offer has just left standard support, and a minor lasts four months longer than the one before.
func (a *Account) EndOfSupport(version model.Version) time.Time {
	today := time.Now().UTC().Truncate(24 * time.Hour)
	return today.AddDate(0, 0, 120*a.Traits.Versions[0].MinorsBehind(version)-20)
}
