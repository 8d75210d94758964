package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/poolguard/poolguard/internal/terraform/tfvalue"
)

// The releases of Google's GKE module whose keepers are known.
const (
	firstGKERelease = 24
	lastGKERelease  = 44
)

// gkeKeepers are the keys of a pool that give it a new name in the module's update variants, with
// the releases that have them. A state holds them all, so a release that adds one replaces every pool.
var gkeKeepers = []struct {
	releases, keys string
	betaOnly       bool
}{
	{releases: ">= 24", keys: "accelerator_count accelerator_type enable_integrity_monitoring enable_secure_boot local_ssd_count " +
		"max_pods_per_node min_cpu_platform pod_range preemptible service_account spot"},
	{releases: "< 35", keys: "disk_size_gb disk_type enable_gcfs machine_type"},
	{releases: "< 37", keys: "enable_gvnic"},
	{releases: ">= 29", keys: "boot_disk_kms_key gpu_partition_size placement_policy"},
	{releases: ">= 31", keys: "gpu_driver_version gpu_sharing_strategy max_shared_clients_per_gpu queued_provisioning"},
	{releases: ">= 32", keys: "enable_confidential_storage"},
	{releases: ">= 33", keys: "consume_reservation_type reservation_affinity_key reservation_affinity_values"},
	{releases: ">= 33.1, < 37", keys: "enable_confidential_nodes"},
	{releases: ">= 34", keys: "secondary_boot_disk"},
	{releases: ">= 34", keys: "local_ssd_ephemeral_count", betaOnly: true},
	{releases: ">= 37", keys: "local_ssd_encryption_mode policy_name tpu_topology"},
	{releases: ">= 37.1", keys: "max_run_duration"},
	{releases: ">= 38", keys: "ephemeral_storage_local_ssd_data_cache_count flex_start local_ssd_ephemeral_storage_count"},
}

// keeperLocals tells the stand-in which keepers every release that a constraint allows has, and which only some.
func keeperLocals(address, constraint string) string {
	allowed, known := gkeReleases(constraint)
	sure, maybe := []string{}, []string{}
	for _, group := range gkeKeepers {
		has := version.MustConstraints(version.NewConstraint(group.releases)).Check
		lacks := func(release *version.Version) bool { return !has(release) }
		switch {
		case group.betaOnly && !strings.Contains(address, "/beta-"):
			continue
		case !known || !slices.ContainsFunc(allowed, lacks):
			sure = append(sure, strings.Fields(group.keys)...)
		case slices.ContainsFunc(allowed, has):
			maybe = append(maybe, strings.Fields(group.keys)...)
		}
	}
	if !known {
		maybe = append(maybe, tfvalue.OpenAttribute)
	} else if allowed[0].Segments()[0] < 29 {
		// The stand-in does not work out these two.
		maybe = append(maybe, "labels", "tags")
	}
	sureList, _ := json.Marshal(sure)
	maybeList, _ := json.Marshal(maybe)
	return fmt.Sprintf("locals {\nsuffixed = true\nkeepers = %s\nmaybe_keepers = %s\n}\n", sureList, maybeList)
}

// gkeReleases samples the releases that a constraint allows, oldest first. known is false if it allows others too.
func gkeReleases(constraint string) (allowed []*version.Version, known bool) {
	wanted, err := version.NewConstraint(constraint)
	if err != nil {
		return nil, false
	}
	candidates := versionNumber.FindAllString(constraint, -1)
	for major := firstGKERelease - 1; major <= lastGKERelease+1; major++ {
		candidates = append(candidates, fmt.Sprint(major, ".0"), fmt.Sprint(major, ".99"))
	}
	for _, candidate := range candidates {
		if release, err := version.NewVersion(candidate); err == nil && wanted.Check(release) {
			allowed = append(allowed, release)
		}
	}
	slices.SortFunc(allowed, (*version.Version).Compare)
	known = len(allowed) > 0 && allowed[0].Segments()[0] >= firstGKERelease && allowed[len(allowed)-1].Segments()[0] <= lastGKERelease
	return allowed, known
}
