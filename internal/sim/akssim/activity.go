package akssim

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
)

// activityFilter is the one form that Azure allows for the events of a resource.
var activityFilter = regexp.MustCompile(`^eventTimestamp ge '([^']+)' and eventTimestamp le '[^']+' and resourceUri eq '([^']+)'$`)

// listActivity has an event for each resize that came through the API.
func (s server) listActivity(call sim.Call) sim.Reply {
	filter := activityFilter.FindStringSubmatch(call.Query("$filter"))
	if filter == nil {
		return refuse(call, http.StatusBadRequest, "The filter is not supported")
	}
	since, _ := time.Parse(time.RFC3339, filter[1])
	events := []sim.Object{}
	for _, c := range s.Clusters {
		for _, p := range c.ManagedPools() {
			for _, resize := range p.RequestedSizes(since) {
				if !strings.EqualFold(poolID(p), filter[2]) {
					continue
				}
				events = append(events, sim.Object{
					"eventTimestamp": resize.At.UTC(), "caller": "platform@example.com", "status": sim.Object{"value": "Succeeded"},
					"operationName": sim.Object{"value": action + "agentPools/write", "localizedValue": "Create or Update Agent Pool"},
				})
			}
		}
	}
	return sim.OK(sim.Object{"value": events})
}
