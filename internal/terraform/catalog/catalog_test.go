package catalog

import (
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func TestSuggestsPool(t *testing.T) {
	// Each key is a module's name, its source and its inputs.
	for call, want := range map[string]bool{
		"main acme/eks/aws": true,
		"prod_eks git::https://example.com/platform.git//base":                   true,
		"platform git::https://example.com/platform.git node_pools":              true,
		"c git::https://example.com/aks-module-kubernetes.git?ref=4.x":           true,
		"c git::https://example.com/gke-standard.git cluster_name":               true,
		"eks_workers terraform-aws-modules/autoscaling/aws min_size":             true,
		"web terraform-aws-modules/autoscaling/aws min_size":                     false,
		"eks_logs terraform-aws-modules/cloudwatch/aws//modules/log-group":       false,
		"eks_certificate acme/certificate/aws":                                   false,
		"eks_audit_logs git::https://example.com/platform.git//storage":          false,
		"cache terraform-aws-modules/elasticache/aws num_node_groups node_count": false,
		"c git::https://example.com/aks-module-bootstrap.git tags":               false,
	} {
		parts := strings.Fields(call)
		if got := SuggestsPool(parts[0], parts[1], parts[2:]); got != want {
			t.Errorf("%s: got %v", call, got)
		}
	}
}

func TestUnchecked(t *testing.T) {
	// Each key is a resource's type and its arguments and blocks.
	for resource, want := range map[string]bool{
		"vultr_kubernetes_node_pools": true, "vultr_kubernetes node_pools": true, "exoscale_sks_nodepool": true,
		"stackit_ske_cluster node_pools": true, "opentelekomcloud_cce_node_pool_v3": true, "civo_kubernetes_cluster pools": true,
		"google_container_aws_node_pool": true, "ibm_satellite_cluster_worker_pool": true, "awscc_eks_nodegroup": true,
		"google_compute_node_group": false, "google_cloudbuild_worker_pool": false, "tfe_agent_pool": false,
		"aws_cognito_user_pool": false, "aws_rds_cluster node_count": false, "aws_eks_node_group": false, ZoneAttachment: false,
	} {
		parts := strings.Fields(resource)
		if _, got := Unchecked(parts[0], func(name string) bool { return slices.Contains(parts[1:], name) }); got != want {
			t.Errorf("%s: got %v", resource, got)
		}
	}
}

func TestOnlyBefore(t *testing.T) {
	for constraint, want := range map[string]bool{
		"8.0.0": true, "v8.0.0": true, "~> 8.0.0": true, "< 8.1.0": true,
		"~> 8.0": false, ">= 7": false, "8.1.0": false, "~> 20.0": false, "main": false, "": false,
	} {
		if got := onlyBefore(constraint, "8.1.0"); got != want {
			t.Errorf("%q: got %v", constraint, got)
		}
	}
}

// A misspelt path would be taken for an argument that the table lacks, and leave the real one unfixed.
func TestEveryFixedPathOfAProviderWithATableIsInIt(t *testing.T) {
	const newerThanItsTable = "node_config_details.0.compute_cluster_id"
	check := func(typeKey string, all []Fixed) {
		table := readTable(typeKey, "")
		for _, f := range all {
			if len(table.Children) > 0 && table.At(f.Path) == unlisted && f.Path != newerThanItsTable {
				t.Errorf("%s has no %s", typeKey, f.Path)
			}
		}
	}
	for typeKey, kind := range kinds {
		check(typeKey, within(kind.Inline, kind.Fixed))
	}
	for typeKey, cluster := range clusters {
		check(typeKey, cluster.Fixed)
	}
}

func TestWhatAMuchNewerProviderUpdatesInPlaceProvesNothing(t *testing.T) {
	for version, want := range map[model.Version]Effect{"": Updates, "6.50.0": Updates, "4.85.0": Unknown} {
		if got := ArgumentsOf("google_container_node_pool", version).At("node_config.0.machine_type").Changed; got != want {
			t.Errorf("%q: got %v, want %v", version, got, want)
		}
	}
}
