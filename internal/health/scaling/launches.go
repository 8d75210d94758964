package scaling

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// FailureLife is how long a failed launch still explains anything. It outlasts the autoscaler's longest backoff.
const FailureLife = 45 * time.Minute

// failureKinds tell the clouds' errors apart. The first that matches counts.
var failureKinds = []struct {
	reason  Reason
	pattern *regexp.Regexp
	remedy  string
}{
	{
		NoAddresses, regexp.MustCompile(`(?i)IP.SPACE.EXHAUSTED|SubnetIsFull|InsufficientFreeAddresses|not enough free addresses`),
		"give the pool a subnet with free addresses",
	},
	{
		Quota, regexp.MustCompile(`(?i)quota|(Vcpu|Instance)LimitExceeded|MaxSpotInstanceCountExceeded|vCPU limit`),
		"ask the cloud for a higher quota, or free some of it",
	},
	{
		StockOut, regexp.MustCompile(`(?i)Insufficient\w*Capacity|UnfulfillableCapacity|do not have sufficient|no Spot capacity|` +
			`RESOURCE_POOL_EXHAUSTED|stock.?out|out of resources|AllocationFailed|SKUNotAvailable`),
		"use another machine type or zone, or wait for the cloud",
	},
}

var failureEvents = []string{"FailedToScaleUpGroup", "ScaleUpFailed", "ScaleUpTimedOut"}

// launchFailure says why new machines do not come. The cloud's own error is preferred, since the autoscaler often hides it.
func (g growth) launchFailure() (Hold, bool) {
	row := g.pool.Row
	said := []string{g.cloudFailure(), g.eventFailure(), row.WhyNoMachine()}
	said = slices.DeleteFunc(said, func(text string) bool { return text == "" })
	if len(said) == 0 {
		return notJoining(row)
	}
	hold := Hold{Reason: LaunchFailed, Message: strings.Join(said, "; "), Remedy: "`" + model.Program + " timeline` lists the attempts"}
	if len(said) == 1 && row.GrowthBlocked == "" && row.WhyNoMachine() != "" {
		hold.Reason, hold.Remedy = Backoff, "the autoscaler tries again within 30 minutes"
	}
	for _, kind := range failureKinds {
		if kind.pattern.MatchString(hold.Message) {
			hold.Reason, hold.Remedy = kind.reason, kind.remedy
			break
		}
	}
	return hold, true
}

func notJoining(row *model.Row) (Hold, bool) {
	unregistered := 0
	for _, group := range row.Autoscaler {
		unregistered += group.Unregistered
	}
	message := "the autoscaler has waited too long for " + model.Plural(unregistered, "machine") + " to join"
	return Hold{Reason: NotJoining, Message: message, Remedy: "look at the boot log of such a machine"}, unregistered > 0
}

// isCurrent is false for a failure that is old, or after which a node has joined.
func (g growth) isCurrent(failedAt time.Time) bool {
	row := g.pool.Row
	isStuck := row.WhyNoMachine() != "" || row.Live.Below(row.Desired)
	joinedSince := slices.ContainsFunc(row.Nodes, func(node model.Node) bool { return node.Created.After(failedAt) })
	return g.Now.Sub(failedAt) < FailureLife && (isStuck || !joinedSince)
}

func (g growth) cloudFailure() string {
	var newest model.Activity
	for _, log := range g.logs {
		for _, activity := range log.Activities {
			if activity.Launch && activity.Failed && activity.At.After(newest.At) {
				newest = activity
			}
		}
	}
	if !g.isCurrent(newest.At) {
		return ""
	}
	return fmt.Sprintf("%s ago the cloud said: %s", model.Age(g.Now.Sub(newest.At)), strings.TrimSuffix(newest.Message, "."))
}

func (g growth) eventFailure() string {
	for _, event := range slices.Backward(g.Events) {
		if slices.Contains(failureEvents, event.Reason) && g.pool.IsGroupIn(event.Message) && g.isCurrent(event.At) {
			return fmt.Sprintf("%s ago the autoscaler said: %s", model.Age(g.Now.Sub(event.At)), cmp.Or(event.Message, event.Reason))
		}
	}
	return ""
}
