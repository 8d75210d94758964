package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/terraform/tfmodel"
)

// zonesOf falls back on what Terraform says, as a saved fleet may omit the zones.
func zonesOf(pool *model.Pool, d *tfmodel.Declared) int {
	recorded := 0
	if d.Recorded != nil {
		recorded = d.Recorded.Zones
	}
	return cmp.Or(len(pool.Zones), recorded, d.Zones.Value.Or(0), 1)
}

// zonesAfter is the number of zones after the apply, or 0 if it is unknown.
func (s *subject) zonesAfter() int {
	if zones, known := s.d.Zones.Value.Get(); known && (!s.d.Zones.Ignored || s.now.Zones == 0) {
		return zones
	}
	return max(s.now.Zones-len(s.d.DetachedZones), 0)
}

// total adds a figure up over the zones that the pool has now, so that a change
// of zones does not pass for one of the count or the bounds.
func (s *subject) total(value model.Count, perZone bool) model.Count {
	zones := s.now.Zones
	if zones == 0 || s.d.Fate == tfmodel.FateReplaced {
		zones = s.zonesAfter()
	}
	switch n, known := value.Get(); {
	case !perZone || !known:
		return value
	case zones == 0 && n > 0:
		return model.Count{}
	default:
		return model.Known(n * zones)
	}
}

func (s *subject) totalOf(number tfmodel.Number) model.Count {
	return s.total(number.Value, number.PerZone)
}

// finalSize is sizeAfter once zones have come and gone too. It is unknown where
// an autoscaler may have spread the nodes unevenly.
func (s *subject) finalSize() model.Count {
	size, now, after := s.sizeAfter(), s.now.Zones, s.zonesAfter()
	n, known := size.Get()
	switch {
	case !known || now == 0 || now == after:
		return size
	case n%now != 0 || (s.autoscaled() && !s.tracksCount()):
		return model.Count{}
	}
	return model.Known(n / now * after)
}

func (s *subject) zonesRemoved() {
	d := s.d
	populated := s.now.Size != model.Known(0)
	f := model.Finding{Rule: ZonesRemoved, Severity: errorIf(populated), Shrinks: populated, From: s.now.Size, To: s.finalSize()}
	switch {
	case len(d.DetachedZones) > 0:
		zones := strings.Join(d.DetachedZones, " and ")
		f.Message = "the next apply destroys the pool's attachment to " + zones + ", and removes the nodes there"
		f.Fix = "Declare the zone attachment again, or add a moved block for it, unless the zone is meant to go."
	case s.zonesAfter() < s.now.Zones:
		const fewer = "the pool spans %d zones and %s lists %d; the next apply removes the nodes in the others"
		f.Message = fmt.Sprintf(fewer, s.now.Zones, d.Zones.Name, s.zonesAfter())
		f.Fix = "List every zone of the pool in " + d.Zones.Name + ", unless one is meant to go."
	default:
		return
	}
	s.add(d.Zones.Setting, f)
}
