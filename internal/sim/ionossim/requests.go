package ionossim

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
)

// listRequests has one for each resize that came through the API.
func (s server) listRequests(call sim.Call) sim.Reply {
	after, err := time.Parse(time.DateTime, call.Query("filter.createdAfter"))
	if err != nil {
		return refuse(call, http.StatusBadRequest, "filter.createdAfter must have the format yyyy-MM-dd HH:mm:ss")
	}
	items := []sim.Object{}
	for _, c := range s.Clusters {
		for _, p := range c.ManagedPools() {
			link := "/cloudapi/v6/k8s/" + c.ID + "/nodepools/" + p.ID
			for _, resize := range p.RequestedSizes(after) {
				if !strings.Contains(link, call.Query("filter.url")) {
					continue
				}
				items = append(items, sim.Object{
					"metadata": sim.Object{
						"createdDate": resize.At.UTC().Format(time.RFC3339), "createdBy": "platform@example.com",
						"requestStatus": sim.Object{"metadata": sim.Object{"status": "DONE"}},
					},
					"properties": sim.Object{
						"method": "PUT", "url": link, "body": fmt.Sprintf(`{"properties":{"nodeCount":%d}}`, resize.To),
					},
				})
			}
		}
	}
	return sim.OK(sim.Object{"items": items, "offset": 0, "limit": 1000, "_links": sim.Object{}})
}
