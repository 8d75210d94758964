package eks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

func toCluster(region string, found *types.Cluster) model.Cluster {
	id, _ := arn.Parse(aws.ToString(found.Arn))
	return model.Cluster{
		ID: model.ClusterID(aws.ToString(found.Arn)), Name: aws.ToString(found.Name), Region: region, Project: id.AccountID,
		Address: aws.ToString(found.Endpoint), Version: model.Version(aws.ToString(found.Version)),
		State: state(string(found.Status)), StateDetail: string(found.Status),
	}
}

func state(status string) model.State {
	switch status {
	case "ACTIVE":
		return model.StateReady
	case "CREATING", "UPDATING", "DELETING", "PENDING":
		return model.StateBusy
	case "DEGRADED":
		return model.StateDegraded
	case "FAILED", "CREATE_FAILED", "DELETE_FAILED":
		return model.StateFailed
	}
	return model.StateUnknown
}

func count(n *int32) model.Count {
	if n == nil {
		return model.Count{}
	}
	return model.Known(int(*n))
}

func scalingNames(group *types.Nodegroup) (names []string) {
	if group.Resources != nil {
		for _, scaling := range group.Resources.AutoScalingGroups {
			if scaling.Name != nil {
				names = append(names, *scaling.Name)
			}
		}
	}
	return names
}

var knownStrategies = []types.NodegroupUpdateStrategies{"", types.NodegroupUpdateStrategiesDefault, types.NodegroupUpdateStrategiesMinimal}

// toPool takes scalingErr as the reason why scaling may lack the group's entry.
func toPool(cluster model.Cluster, group *types.Nodegroup, scaling map[string]asg.AutoScalingGroup, scalingErr error) model.Pool {
	pool := model.Pool{
		ID: model.PoolID(aws.ToString(group.NodegroupArn)), Cloud: cloud, Cluster: cluster, Name: aws.ToString(group.NodegroupName),
		Version: model.Version(aws.ToString(group.Version)), Image: aws.ToString(group.ReleaseVersion), ImageType: string(group.AmiType),
		MachineType: strings.Join(group.InstanceTypes, ","), State: state(string(group.Status)), StateDetail: string(group.Status),
		Groups: scalingNames(group), Subnets: group.Subnets,
	}
	if sizes := group.ScalingConfig; sizes != nil && sizes.MinSize != nil && sizes.MaxSize != nil {
		pool.Desired = count(sizes.DesiredSize)
		pool.Min = count(sizes.MinSize)
		pool.Max = count(sizes.MaxSize)
		pool.Autoscaling = model.SwitchOf(pool.Min.Below(pool.Max))
	}
	if template := group.LaunchTemplate; template != nil {
		pool.Template = aws.ToString(template.Id)
		pool.TemplateVersion = aws.ToString(template.Version)
	}
	if group.UpdateConfig != nil {
		pool.RollStrategy = string(group.UpdateConfig.UpdateStrategy)
	}
	if strategy := types.NodegroupUpdateStrategies(pool.RollStrategy); !slices.Contains(knownStrategies, strategy) {
		cloudkit.NoteUnknown(&pool, "update strategy", pool.RollStrategy)
	}
	noteNewNodes(&pool, group)
	noteHealth(&pool, group.Health)
	if !pool.State.InFlight() && cluster.State.InFlight() {
		pool.State, pool.StateDetail = model.StateBusy, "cluster "+cluster.StateDetail
	}
	const copied = "desired is the node group's copy, which can be out of date: "
	switch {
	case len(pool.Groups) == 1 && scaling[pool.Groups[0]].DesiredCapacity != nil:
		noteScaling(&pool, scaling[pool.Groups[0]])
	case scalingErr != nil:
		pool.SizeDoubt = copied + scalingErr.Error()
	default:
		pool.SizeDoubt = copied + "its Auto Scaling group was not found"
	}
	cloudkit.NoteUnknownStates(&pool)
	return pool
}

func noteHealth(pool *model.Pool, health *types.NodegroupHealth) {
	if health == nil {
		return
	}
	for _, issue := range health.Issues {
		pool.StateDetail += ", " + string(issue.Code)
		switch issue.Code {
		case types.NodegroupIssueCodeAsgInstanceLaunchFailures,
			types.NodegroupIssueCodeInstanceLimitExceeded,
			types.NodegroupIssueCodeInsufficientFreeAddresses:
			pool.GrowthBlocked = aws.ToString(issue.Message)
		}
		if pool.State == model.StateReady {
			pool.State = model.StateDegraded
		}
	}
}

// noteScaling takes the size from where the autoscaler writes it.
func noteScaling(pool *model.Pool, scaling asg.AutoScalingGroup) {
	if desired := count(scaling.DesiredCapacity); desired != pool.Desired {
		pool.TerraformCount, pool.Desired = pool.Desired, desired
	}
	low, high := count(scaling.MinSize), count(scaling.MaxSize)
	if pool.State.InFlight() && pool.Max.Below(high) {
		pool.Surge = high.Or(0) - pool.Max.Or(0) // a roll raises the maximum and the size alike
	}
	if !pool.State.InFlight() && (low != pool.Min || high != pool.Max) {
		pool.StateDetail += fmt.Sprintf(", but its Auto Scaling group has bounds %s..%s", low, high)
		if pool.State == model.StateReady {
			pool.State = model.StateDegraded
		}
	}
	for _, zone := range scaling.AvailabilityZones {
		pool.Zones = append(pool.Zones, model.Zone{Name: zone})
	}
	pool.Machines = toMachines(scaling)
	pool.Live = cloudkit.Running(pool.Machines)
	pool.MachineType = cmp.Or(pool.MachineType, instanceTypes(scaling))
}

// instanceTypes is for a group with a launch template, which names no type itself.
func instanceTypes(scaling asg.AutoScalingGroup) string {
	var names []string
	for _, instance := range scaling.Instances {
		names = append(names, strings.Fields(aws.ToString(instance.InstanceType))...)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ",")
}

func toMachines(scaling asg.AutoScalingGroup) []model.Machine {
	template := scaling.LaunchTemplate
	if mixed := scaling.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
		template = mixed.LaunchTemplate.LaunchTemplateSpecification
	}
	machines := []model.Machine{}
	for _, instance := range scaling.Instances {
		lifecycle := string(instance.LifecycleState)
		built := instance.LaunchTemplate
		state, counts := machineState(lifecycle)
		if !counts {
			continue
		}
		machines = append(machines, model.Machine{
			ID: aws.ToString(instance.InstanceId), Zone: aws.ToString(instance.AvailabilityZone), State: state, StateDetail: lifecycle,
			Stale: template != nil && built != nil && aws.ToString(built.Version) != aws.ToString(template.Version),
		})
	}
	return machines
}

// machineState reports false for an instance that is not capacity.
func machineState(lifecycle string) (model.MachineState, bool) {
	stage, _, _ := strings.Cut(lifecycle, ":")
	switch stage {
	case "InService":
		return model.MachineRunning, true
	case "Pending", "ReplacingRootVolume", "RootVolumeReplaced":
		return model.MachineStarting, true
	case "Terminating", "Terminated", "Detaching", "Detached", "EnteringStandby":
		return model.MachineLeaving, true
	case "Quarantined":
		return model.MachineFailed, true
	case "Warmed", "Standby":
		return model.MachineLeaving, false
	}
	return model.MachineUnknown, true
}
