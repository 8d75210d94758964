package karpenter

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/kube/kubeobject"
	"github.com/poolguard/poolguard/internal/model"
)

const (
	// launchPatience is how long a launch may keep failing before that is more than a hiccup.
	launchPatience = time.Minute
	// eventLife outlasts the pause after which Karpenter repeats an event that still holds.
	eventLife = 10 * time.Minute
)

// whyNotReady returns why a NodePool launches nothing, or "". Ready itself only names the condition that is at fault.
func whyNotReady(object nodePool) string {
	for _, name := range []string{"NodeClassReady", "ValidationSucceeded", "Ready"} {
		if condition := object.Status.Conditions.Find(name); condition.Status == "False" {
			return "the NodePool is not ready: " + condition.Text()
		}
	}
	return ""
}

// failedLaunch describes a NodeClaim for which the cloud gives no machine, or returns "".
func failedLaunch(claims []nodeClaim, now time.Time) string {
	for _, claim := range claims {
		launched := claim.Status.Conditions.Find("Launched")
		hasFailed := launched.Status != "True" && launched.Reason != "" && launched.Reason != "AwaitingReconciliation"
		if hasFailed && claim.DeletionTimestamp == nil && now.Sub(launched.Since.Time) > launchPatience {
			return "NodeClaim " + claim.Name + " cannot be launched: " + launched.Text()
		}
	}
	return ""
}

// whyNoneJoins returns Karpenter's verdict that a NodePool's machines do not become nodes, or "".
func whyNoneJoins(object nodePool) string {
	if healthy := object.Status.Conditions.Find("NodeRegistrationHealthy"); healthy.Status == "False" {
		return "its new machines do not join the cluster: " + healthy.Text()
	}
	return ""
}

// whyNoReplacementFits returns why a static NodePool's limit stops its roll, or "". Any other counts a drifted node as gone.
func whyNoReplacementFits(pool model.Pool) string {
	if !pool.Desired.IsKnown() || !pool.Max.IsKnown() || pool.Desired.Below(pool.Max) {
		return ""
	}
	return fmt.Sprintf("its limit of %s leaves no room for a replacement beside its %s replicas",
		model.Plural(pool.Max.Or(0), "node"), pool.Desired)
}

func raiseLimitAdvice(pool model.Pool) string {
	return fmt.Sprintf("raise it with `"+model.Program+" scale --max %d`", pool.Desired.Or(0)+1)
}

// lastMove returns when the roll last began to replace a node, or else when it could have begun. It reports false while one is on its way.
func lastMove(claims []nodeClaim) (last time.Time, isIdle bool) {
	for _, claim := range claims {
		conditions := claim.Status.Conditions
		if claim.DeletionTimestamp != nil || !conditions.IsTrue("Initialized") || conditions.IsTrue("DisruptionReason") {
			return time.Time{}, false
		}
		for _, name := range []string{"Initialized", "Drifted"} {
			if since := conditions.Find(name).Since.Time; since.After(last) {
				last = since
			}
		}
	}
	return last, true
}

// holdupOf returns what the NodePool's own settings and conditions say against its roll.
func holdupOf(pool model.Pool, claims []nodeClaim) model.Stall {
	facts := pool.Karpenter
	if facts.Drifted.Or(0) == 0 || facts.Blocks.Drift {
		return model.Stall{}
	}
	since, isIdle := lastMove(claims)
	noRoom := whyNoReplacementFits(pool)
	switch {
	case facts.OwnerBlocksDrift:
		stall := model.NoReplacement(ownerBlocksDrift, since)
		stall.Scheduled = true
		return stall
	case pool.GrowthBlocked != "":
		return model.NoReplacement(pool.GrowthBlocked, since)
	case noRoom != "" && isIdle:
		return model.NoReplacement(noRoom+"; "+raiseLimitAdvice(pool), since)
	case facts.Window != "" && isIdle:
		stall := model.NoReplacement(facts.Window, since)
		stall.Scheduled = true
		return stall
	}
	return model.Stall{}
}

const (
	haltsEveryNodePool = "Karpenter disrupts no node of any NodePool while "
	ownerBlocksDrift   = "one of its own disruption budgets allows no drift at any time"
)

// passingRefusals are parts of the events that pass by themselves, or whose cause is read from the pods and so is never outdated.
var passingRefusals = []string{"nominated", "marked for deletion", "initialized", "associated node", "pdb", "do-not-disrupt"}

// inquiry is what else Karpenter can be asked about a roll that stands still. Each part is read when it is first needed.
type inquiry struct {
	// refusals holds its newest reason for not disrupting each NodeClaim.
	refusals func() map[types.NamespacedName]kube.Event
	// allClaims are those of every NodePool.
	allClaims func() []nodeClaim
}

func newInquiry(ctx context.Context, client *kube.Client) inquiry {
	return inquiry{
		refusals: sync.OnceValue(func() map[types.NamespacedName]kube.Event {
			return client.NewestEvents(ctx, "reason=DisruptionBlocked,involvedObject.kind=NodeClaim")
		}),
		allClaims: sync.OnceValue(func() []nodeClaim {
			// A diagnosis that cannot be made is left out.
			claims, _ := kubeobject.List[nodeClaim](ctx, kube.Objects(client), nodeClaims, "")
			return claims
		}),
	}
}

// explain gives a pool whose roll stands still a Holdup, if it has none yet.
func (q inquiry) explain(pool model.Pool, claims []nodeClaim, now time.Time) model.Pool {
	since, isIdle := lastMove(claims)
	if !pool.Karpenter.Rolling() || !isIdle || pool.Holdup.Cause != "" {
		return pool
	}
	if failure := failedLaunch(q.allClaims(), now); failure != "" {
		pool.Holdup = model.NoReplacement(haltsEveryNodePool+failure, since)
		return pool
	}
	for _, claim := range claims {
		event := q.refusals()[types.NamespacedName{Name: claim.Name}]
		isPart := func(part string) bool { return strings.Contains(strings.ToLower(event.Message), part) }
		isCurrent := !event.At.Before(since) && now.Sub(event.At) < eventLife
		if claim.Status.Conditions.IsTrue("Drifted") && isCurrent && !slices.ContainsFunc(passingRefusals, isPart) {
			pool.Holdup = model.NoReplacement("Karpenter does not disrupt node "+claim.Status.NodeName+": "+event.Message, since)
			break
		}
	}
	return pool
}
