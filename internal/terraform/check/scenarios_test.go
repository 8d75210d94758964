package check

import (
	"cmp"
	"fmt"

	"github.com/poolguard/poolguard/internal/model"
)

// scenario is one resource with one pool, for a real provider to plan. NAME
// stands for the pool's name, and in an inline pool for its cluster's.
type scenario struct {
	name, kind string
	// body is the resource's arguments, and state its recorded attributes.
	body, state string
	live        model.Pool
	// count is the path to the pool's count in a plan, which is for one zone.
	count []string
	// printedOnly means that --fix leaves it to the printed lines.
	printedOnly bool
}

func livePool(cloud model.Cloud, id string, zones, desired, low, high int) model.Pool {
	return model.Pool{
		ID: model.PoolID(id), Cloud: cloud, Zones: make([]model.Zone, zones), Autoscaling: model.On,
		Size: model.Size{Desired: model.Known(desired), Min: model.Known(low), Max: model.Known(high)},
	}
}

func eksScenario(name, arguments string, printedOnly bool) scenario {
	const arn = "arn:aws:eks:eu-west-1:123456789012:nodegroup/prod/NAME/6ec7a1b2"
	return scenario{
		name: name, kind: "aws_eks_node_group", printedOnly: printedOnly,
		body: `  cluster_name = "prod"
  node_group_name = "NAME"
  node_role_arn = "arn:aws:iam::123456789012:role/nodes"
  subnet_ids = ["subnet-b", "subnet-a"]
  scaling_config {
    desired_size = 2
    min_size = 2
    max_size = 10
  }
` + arguments,
		state: `"id": "prod:NAME", "arn": "` + arn + `", "cluster_name": "prod", "node_group_name": "NAME", "region": "eu-west-1",
			"node_role_arn": "arn:aws:iam::123456789012:role/nodes", "subnet_ids": ["subnet-a", "subnet-b"],
			"ami_type": "AL2023_x86_64_STANDARD",
			"capacity_type": "ON_DEMAND", "disk_size": 20, "instance_types": ["m6i.large", "m5.large"],
			"launch_template": [], "remote_access": [], "node_group_name_prefix": "",
			"scaling_config": [{"desired_size": 7, "min_size": 2, "max_size": 10}]`,
		live: livePool("eks", arn, 1, 7, 2, 10), count: []string{"scaling_config", "desired_size"},
	}
}

func groupScenario(name, arguments string) scenario {
	const arn = "arn:aws:autoscaling:eu-west-1:123456789012:autoScalingGroup:1:autoScalingGroupName/NAME"
	return scenario{
		name: name, kind: "aws_autoscaling_group",
		body: `  name = "NAME"
  min_size = 1
  max_size = 9
  availability_zones = ["eu-west-1a"]
  launch_configuration = "nodes"
  tag {
    key = "kubernetes.io/cluster/prod"
    value = "owned"
    propagate_at_launch = true
  }
` + arguments,
		state: `"id": "NAME", "arn": "` + arn + `", "name": "NAME", "name_prefix": "", "region": "eu-west-1", "min_size": 1, "max_size": 9,
			"desired_capacity": 6, "availability_zones": ["eu-west-1a"], "launch_configuration": "nodes"`,
		live: livePool("eks", arn, 1, 6, 1, 9), count: []string{"desired_capacity"},
	}
}

const (
	gkeBounds = `  autoscaling {
    min_node_count = 1
    max_node_count = 5
  }
`
	gkePoolState = `"node_count": 4, "initial_node_count": 3, "max_pods_per_node": 110, "name_prefix": "",
		"node_locations": ["europe-west1-b", "europe-west1-c", "europe-west1-d"],
		"autoscaling": [{"min_node_count": 1, "max_node_count": 5, "total_min_node_count": 0, "total_max_node_count": 0}]`
)

func gkeScenario(name, arguments string, printedOnly bool) scenario {
	const id = "projects/acme/locations/europe-west1/clusters/prod/nodePools/NAME"
	return scenario{
		name: name, kind: "google_container_node_pool", printedOnly: printedOnly,
		body: "  name = \"NAME\"\n  cluster = \"prod\"\n  location = \"europe-west1\"\n" + gkeBounds + arguments,
		state: `"id": "` + id + `", "name": "NAME", "cluster": "prod", "location": "europe-west1", "project": "acme", ` + gkePoolState + `,
			"node_config": [{"machine_type": "e2-medium", "spot": false, "preemptible": false,
				"service_account": "default", "local_ssd_count": 0,
				"oauth_scopes": ["https://www.googleapis.com/auth/monitoring"], "metadata": {"disable-legacy-endpoints": "true"},
				"boot_disk_kms_key": "",
				"shielded_instance_config": [{"enable_secure_boot": false, "enable_integrity_monitoring": true}]}], "placement_policy": []`,
		live: livePool("gke", id, 3, 12, 3, 15), count: []string{"node_count"},
	}
}

func inlineScenario(name, pool, cluster string, printedOnly bool) scenario {
	const id = "projects/acme/locations/europe-west1/clusters/NAME"
	return scenario{
		name: name, kind: "google_container_cluster", printedOnly: printedOnly,
		body: "  name = \"NAME\"\n  location = \"europe-west1\"\n" +
			"  node_pool {\n  name = \"workers\"\n" + gkeBounds + pool + "  }\n" + cluster,
		state: `"id": "` + id + `", "name": "NAME", "location": "europe-west1", "project": "acme", "network": "default",
			"enable_kubernetes_alpha": false, "enable_tpu": false, "node_pool": [{"name": "workers", ` + gkePoolState + `}]`,
		live: livePool("gke", id+"/nodePools/workers", 3, 12, 3, 15), count: []string{"node_pool", "node_count"},
	}
}

func ignoring(entry string) string {
	return fmt.Sprintf("  lifecycle {\n    ignore_changes = %s\n  }\n", cmp.Or(entry, "[scaling_config[0].desired_size]"))
}

func nodeConfig(argument string) string { return "  node_config {\n    " + argument + "\n  }\n" }

var scenarios = []scenario{
	eksScenario("eks-tracked", "", false),
	eksScenario("eks-ignored", ignoring(""), false),
	eksScenario("eks-ignored-dotted", ignoring("[scaling_config.0.desired_size]"), false),
	eksScenario("eks-ignored-quoted", ignoring(`["scaling_config[0].desired_size"]`), false),
	eksScenario("eks-ignored-block", ignoring("[scaling_config]"), false),
	eksScenario("eks-ignored-all", "  disk_size = 50\n"+ignoring("all"), false),
	eksScenario("eks-ignores-other", ignoring("[labels, scaling_config[0].min_size]"), false),
	eksScenario("eks-wrong-index", ignoring("[scaling_config[1].desired_size]"), false),
	eksScenario("eks-new-type", "  instance_types = [\"m7i.large\"]\n"+ignoring(""), true),
	eksScenario("eks-new-disk", "  disk_size = 50\n"+ignoring(""), true),
	eksScenario("eks-spot", "  capacity_type = \"SPOT\"\n"+ignoring(""), true),
	eksScenario("eks-types-reordered", "  instance_types = [\"m5.large\", \"m6i.large\"]\n"+ignoring(""), true),
	eksScenario("eks-new-access", "  remote_access { ec2_ssh_key = \"ops\" }\n"+ignoring(""), true),
	groupScenario("asg-tracked", "  desired_capacity = 2\n"),
	groupScenario("asg-omitted", ""),
	gkeScenario("gke-tracked", "  node_count = 2\n", false),
	gkeScenario("gke-null", "  node_count = null\n", false),
	gkeScenario("gke-initial-same", "  initial_node_count = 3\n", false),
	gkeScenario("gke-initial-differs", "  initial_node_count = 1\n", true),
	gkeScenario("gke-machine", nodeConfig(`machine_type = "e2-standard-4"`), false),
	gkeScenario("gke-spot", nodeConfig("spot = true"), true),
	gkeScenario("gke-account", nodeConfig(`service_account = "nodes@acme.iam.gserviceaccount.com"`), true),
	gkeScenario("gke-ssd", nodeConfig("local_ssd_count = 1"), true),
	gkeScenario("gke-scopes", nodeConfig(`oauth_scopes = ["https://www.googleapis.com/auth/cloud-platform"]`), true),
	gkeScenario("gke-scope-alias", nodeConfig(`oauth_scopes = ["monitoring"]`), false),
	gkeScenario("gke-metadata", nodeConfig(`metadata = { team = "shop" }`), true),
	gkeScenario("gke-key", nodeConfig(`boot_disk_kms_key = "projects/acme/locations/eu/keyRings/r/cryptoKeys/k"`), true),
	gkeScenario("gke-secure-boot", nodeConfig("shielded_instance_config { enable_secure_boot = true }"), true),
	gkeScenario("gke-placement", "  placement_policy { type = \"COMPACT\" }\n", true),
	gkeScenario("gke-pods", "  max_pods_per_node = 32\n", true),
	inlineScenario("inline-tracked", "  node_count = 1\n", "", false),
	inlineScenario("inline-ignored", "  node_count = 1\n", ignoring("[node_pool[0].node_count]"), false),
	inlineScenario("inline-initial", "  initial_node_count = 1\n", "", true),
}
