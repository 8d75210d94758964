package model

import "strings"

// checkTitles say what is true when a check passes. An id often names the
// failure instead, which reads badly beside a tick.
var checkTitles = map[CheckID]string{
	CheckVersionUnavailable: "Version available",
	CheckVersionSkew:        "Version skew allowed",
	CheckPoolUnsettled:      "Pool settled",
	CheckRollRestarts:       "The roll stays stopped",
	CheckPoolFrozen:         "No freeze in the way",
	CheckNodePoolsUnguarded: "NodePools can be paused",
	CheckVersionUnconfirmed: "Last version on offer",
	CheckClusterUnreachable: "Cluster reachable",
	CheckDrainBlocked:       "Nodes can be drained",
	CheckTerraformDownscale: "Terraform keeps the size",
	CheckRemovedAPIs:        "No removed API in use",
	CheckHandover:           "Colleagues can take over",
	CheckPodsLost:           "Pods and their data come back",
	CheckPodsStranded:       "Pods find a node",
	CheckVolumeLost:         "Volumes survive",
	CheckWorkloadDown:       "Workloads stay up",
	CheckZoneBound:          "Pods can leave their zone",
	CheckUndeclaredLabel:    "Node labels declared",
	CheckWebhookDeadlock:    "Webhooks can restart",
	CheckEvictionWebhook:    "No webhook on evictions",
	CheckToleratesCordon:    "Pods respect the cordon",
	CheckGracePeriod:        "Grace periods fit",
	CheckTightFit:           "Pods fit with room to spare",
	CheckNodeCordoned:       "No node cordoned",
	CheckPodsPending:        "No pod pending",
	CheckPlacementRules:     "Scheduling rules modelled",
	CheckSurgeQuota:         "Quota for the surge",
	CheckSurgeAddresses:     "Addresses for the surge",
	CheckNodeMissing:        "Every machine has a Node",

	"autoscaler-addon":   "Autoscaler add-on",
	"conditional-write":  "Writes are conditional",
	"control-plane-only": "Control plane can move alone",
	"control-plane-soak": "Control plane done soaking",
	"pool-reconcile":     "Pools stay as they are",
	"upgrade-insights":   "Upgrade insights pass",
	"worker-skew":        "Workers stay within the skew",
	"group-health":       "Node group healthy",
	"groups-behind":      "Node groups up to date",
	"spare-address":      "Spare IP address",
	"drift-blocked":      "Drift allowed",
	"limit-reached":      "Room within the limits",
	"nodes-expiring":     "No node about to expire",
	"gitops":             "GitOps leaves it alone",
	"topology":           "Topology releases it",
	"worker-returns":     "Replaced workers return",
}

// Title is the check's name for people. An id that has none is spelled as
// words: "roll-strategy" becomes "Roll strategy".
func (id CheckID) Title() string {
	title, listed := checkTitles[id]
	if listed || id == "" {
		return title
	}
	words := strings.ReplaceAll(string(id), "-", " ")
	return strings.ToUpper(words[:1]) + words[1:]
}
