package ekssim

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/sim"
)

type activity struct {
	ID                                                   string `xml:"ActivityId"`
	AutoScalingGroupName, Description, Cause, StatusCode string
	StatusMessage                                        string `xml:",omitempty"`
	StartTime                                            time.Time
}

func asksForActivities(call sim.Call) bool {
	form, _ := url.ParseQuery(string(call.Payload))
	return scopeOf(call).service == "autoscaling" && form.Get("Action") == "DescribeScalingActivities"
}

func (s server) describeActivities(call sim.Call) sim.Reply {
	form, _ := url.ParseQuery(string(call.Payload))
	var activities []activity
	for _, c := range s.clustersFor(call) {
		for _, pool := range c.ManagedPools() {
			if scalingName(pool) == form.Get("AutoScalingGroupName") {
				activities = activitiesOf(pool)
			}
		}
	}
	page, next := sim.Page(s.Account, activities, form.Get("NextToken"), 100)
	return xmlReply(http.StatusOK, struct {
		XMLName    xml.Name   `xml:"DescribeScalingActivitiesResponse"`
		Activities []activity `xml:"DescribeScalingActivitiesResult>Activities>member"`
		Next       string     `xml:"DescribeScalingActivitiesResult>NextToken,omitempty"`
	}{Activities: page, Next: next})
}

// activitiesOf has one for each machine of each resize, newest first.
func activitiesOf(p *sim.Pool) (activities []activity) {
	resizes := p.SizeChanges()
	if p.StockOut != "" {
		resizes = append(resizes, sim.SizeChange{At: p.Cluster.Now(), From: p.Live(), To: p.Live() + 1, Failure: p.StockOut})
	}
	for _, resize := range resizes {
		const cause = "At %s a user request explicitly set group desired capacity changing the desired capacity from %d to %d."
		for range max(resize.To-resize.From, resize.From-resize.To) {
			serial := len(activities) + 1
			added := activity{
				ID: sim.UUID(uint64(serial)), AutoScalingGroupName: scalingName(p), StartTime: resize.At.UTC(), StatusCode: "Successful",
				Cause:       fmt.Sprintf(cause, resize.At.UTC().Format(time.RFC3339), resize.From, resize.To),
				Description: fmt.Sprintf("Launching a new EC2 instance: i-0e%015x", serial),
			}
			if resize.To < resize.From {
				added.Description = fmt.Sprintf("Terminating EC2 instance: i-0e%015x", serial)
			}
			if resize.Failure != "" {
				added.StatusCode, added.StatusMessage = "Failed", resize.Failure
				added.Description = "Launching a new EC2 instance.  Status Reason: " + resize.Failure
			}
			activities = append(activities, added)
		}
	}
	slices.Reverse(activities)
	return activities
}
