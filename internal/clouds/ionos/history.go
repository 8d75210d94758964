package ionos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	sdk "github.com/ionos-cloud/sdk-go/v6"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

const mostRequests = 1000

type pastRequests struct{ Items []pastRequest }

type pastRequest struct {
	Metadata struct {
		CreatedDate   time.Time
		CreatedBy     string
		RequestStatus struct {
			Metadata struct{ Status, Message string }
		}
	}
	Properties struct{ Method, URL, Body string }
}

// History implements clouds.Histories.
func (c *client) History(ctx context.Context, pool model.Pool, since time.Time) model.ActivityLog {
	log := model.ActivityLog{Name: "IONOS requests"}
	whole, err := c.sdkClient()
	if err != nil {
		log.Err = err
		return log
	}
	isWhole := func(list pastRequests) error {
		if len(list.Items) >= mostRequests {
			return cloudkit.Rejected("there are %d or more; ask for a shorter time", mostRequests)
		}
		return cloudkit.Fields{"items": list.Items != nil}.Require("the list")
	}
	after := since.UTC().AddDate(0, 0, -1).Format(time.DateTime) // the filter takes no time zone
	found, err := read(c, "list the pool's past requests", isWhole, func(*service) (*sdk.APIResponse, error) {
		ofPool := whole.RequestsApi.RequestsGet(ctx).FilterUrl(string(pool.ID))
		return raw(ofPool.FilterCreatedAfter(after).Depth(2).Limit(mostRequests).Execute())
	})
	log.Err = err
	for _, request := range found.Items {
		if strings.Contains(request.Properties.URL, string(pool.ID)) {
			log.Activities = append(log.Activities, request.activity())
		}
	}
	return log
}

func (r pastRequest) activity() model.Activity {
	status := r.Metadata.RequestStatus.Metadata
	activity := model.Activity{
		At: r.Metadata.CreatedDate, Message: r.Metadata.CreatedBy + " " + r.wish(), Failed: status.Status == "FAILED",
	}
	switch {
	case activity.Failed:
		activity.Message += ", which failed: " + status.Message
	case status.Status != "":
		activity.Message += " (" + status.Status + ")"
	}
	return activity
}

// wish takes only the size and the version from a request's body.
func (r pastRequest) wish() string {
	var body struct {
		Properties struct {
			NodeCount  *int
			K8sVersion string
		}
	}
	_ = json.Unmarshal([]byte(r.Properties.Body), &body) // not every request has one
	sent := body.Properties
	if r.Properties.Method != http.MethodPut || sent.NodeCount == nil {
		_, within, _ := strings.Cut(r.Properties.URL, "/nodepools/")
		return fmt.Sprintf("sent %s %s", r.Properties.Method, path.Join("nodepools", within))
	}
	return strings.TrimSuffix("asked for "+model.Plural(*sent.NodeCount, "node")+" on "+sent.K8sVersion, " on ")
}
