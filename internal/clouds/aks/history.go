package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// activityLogLife is a little under the 90 days for which Azure keeps an event, since it refuses an earlier start.
const activityLogLife = 89 * 24 * time.Hour

type activityEvent struct {
	EventTimestamp        time.Time
	Caller                string
	OperationName, Status struct{ Value, LocalizedValue string }
	Properties            struct{ StatusMessage string }
}

// History implements clouds.Histories. The autoscaler works on the scale set, so its changes are not among these.
func (c *client) History(ctx context.Context, pool model.Pool, since time.Time) model.ActivityLog {
	now := time.Now().UTC()
	log := model.ActivityLog{Name: "Azure's activity log", Reach: now.Add(-activityLogLife)}
	if since.Before(log.Reach) {
		since = log.Reach
	}
	filter := fmt.Sprintf("eventTimestamp ge '%s' and eventTimestamp le '%s' and resourceUri eq '%s'",
		since.UTC().Format(time.RFC3339), now.Add(time.Minute).Format(time.RFC3339), pool.ID)
	query := url.Values{"api-version": {"2015-04-01"}, "$filter": {filter}}
	first := "/subscriptions/" + pool.Cluster.Project + "/providers/Microsoft.Insights/eventtypes/management/values?" + query.Encode()
	events, err := listOf[activityEvent](ctx, c, "read the activity log", first, "Microsoft.Insights/eventtypes/values/read")
	log.Err = err
	for _, event := range events {
		if event.Status.Value != "Accepted" { // it follows Started within seconds
			log.Activities = append(log.Activities, event.activity())
		}
	}
	return log
}

func (e activityEvent) activity() model.Activity {
	message := cmp.Or(e.OperationName.LocalizedValue, e.OperationName.Value)
	if e.Caller != "" {
		message += " by " + e.Caller
	}
	message += ": " + e.Status.Value
	var answer struct{ Error cloudkit.APIError }
	if json.Unmarshal([]byte(e.Properties.StatusMessage), &answer) == nil && answer.Error.Message != "" {
		message += ": " + answer.Error.Message
	}
	return model.Activity{At: e.EventTimestamp, Message: message, Failed: e.Status.Value == "Failed"}
}
