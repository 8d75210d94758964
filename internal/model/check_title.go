package model

import (
	"cmp"
	"strings"
)

// checkTitles say what is true when a check passes, and what when it does not. Where there is no such pair, one title names the topic.
var checkTitles = map[CheckID]struct{ passed, found string }{
	CheckVersionUnavailable: {"Version available", "Version not available"},
	CheckVersionSkew:        {"Version skew allowed", "Version skew not allowed"},
	CheckRollback:           {"Earlier version on offer", "Earlier version in doubt"},
	CheckAutoUpgrade:        {"No auto-upgrade", "It may be upgraded again"},
	CheckAddons:             {"Add-ons fit", "An add-on does not fit"},
	CheckSelfManagedAddons:  {"Self-managed add-ons fit", "A self-managed add-on does not fit"},
	CheckPoolUnsettled:      {"Pool settled", "Not settled"},
	CheckRollRestarts:       {"The roll stays stopped", "The roll would restart"},
	CheckPoolFrozen:         {"No freeze in the way", "A freeze is in the way"},
	CheckNodePoolsUnguarded: {"NodePools can be paused", "NodePools cannot be paused"},
	CheckVersionUnconfirmed: {"Last version on offer", "Last version not confirmed"},
	CheckClusterUnreachable: {"Cluster reachable", "Cluster cannot be read"},
	CheckDrainBlocked:       {"Nodes can be drained", "A drain would be blocked"},
	CheckTerraformDownscale: {"Terraform keeps the size", "Terraform would shrink it"},
	CheckRemovedAPIs:        {"No removed API in use", "Removed APIs in use"},
	CheckHandover:           {"Colleagues can take over", "Colleagues cannot take over"},
	CheckPodsLost:           {"Pods and their data come back", "Pods or data would be lost"},
	CheckPodsStranded:       {"Pods find a node", "Pods would find no node"},
	CheckVolumeLost:         {"Volumes survive", "Volumes would be lost"},
	CheckWorkloadDown:       {"Workloads stay up", "A workload would be down"},
	CheckZoneBound:          {"Pods can leave their zone", "Pods are bound to a zone"},
	CheckUndeclaredLabel:    {"Node labels declared", "A node label is not declared"},
	CheckWebhookDeadlock:    {"Webhooks can restart", "A webhook may not restart"},
	CheckEvictionWebhook:    {"No webhook on evictions", "A webhook sees evictions"},
	CheckToleratesCordon:    {"Pods respect the cordon", "Pods tolerate the cordon"},
	CheckGracePeriod:        {"Grace periods fit", "A grace period is too long"},
	CheckTightFit:           {"Pods fit with room to spare", "Pods barely fit"},
	CheckNodeCordoned:       {"No node cordoned", "A node is cordoned"},
	CheckPodsPending:        {"No pod pending", "Pods are pending"},
	CheckPlacementRules:     {"Scheduling rules modelled", "Scheduling rules not modelled"},
	CheckSurgeQuota:         {"Quota for the surge", "Quota is short"},
	CheckSurgeAddresses:     {"Addresses for the surge", "Addresses are short"},
	CheckNodeMissing:        {"Every machine has a Node", "A machine has no Node"},
	CheckNodeDead:           {"Nodes answer", "A node does not answer"},
	CheckNewPool:            {"New pool ready", "New pool not ready"},
	CheckWorkerReturns:      {"Replaced workers return", "A worker may not return"},

	"autoscaler-addon":   {passed: "Autoscaler add-on"},
	"conditional-write":  {"Writes are conditional", "Writes are not conditional"},
	"control-plane-only": {"Control plane can move alone", "Pools may move with it"},
	"control-plane-soak": {"Control plane done soaking", "Control plane still soaking"},
	"pool-reconcile":     {"Pools stay as they are", "Pools may be changed too"},
	"upgrade-insights":   {"Upgrade insights pass", "Upgrade insights object"},
	"worker-skew":        {"Workers stay within the skew", "Workers would be too old"},
	"group-health":       {"Node group healthy", "Node group not healthy"},
	"groups-behind":      {"Node groups up to date", "Node groups are behind"},
	"spare-address":      {"Spare IP address", "No spare IP address"},
	"drift-blocked":      {"Drift allowed", "Drift is blocked"},
	"limit-reached":      {"Room within the limits", "A limit is reached"},
	"nodes-expiring":     {"No node about to expire", "Nodes are about to expire"},
	"gitops":             {"GitOps leaves it alone", "GitOps may undo it"},
	"topology":           {"Topology releases it", "Topology is in the way"},
}

// Title is the check's name for people. An id that has none is spelled as
// words: "roll-strategy" becomes "Roll strategy".
func (id CheckID) Title() string {
	titles, listed := checkTitles[id]
	if listed || id == "" {
		return titles.passed
	}
	words := strings.ReplaceAll(string(id), "-", " ")
	return strings.ToUpper(words[:1]) + words[1:]
}

// Title says what the check has found or, if that is nothing, what it looks for.
func (c Check) Title() string {
	if c.Status == CheckPassed || c.Status == CheckNotChecked {
		return c.ID.Title()
	}
	return cmp.Or(checkTitles[c.ID].found, c.ID.Title())
}
