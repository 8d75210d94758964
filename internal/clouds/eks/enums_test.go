package eks

import (
	"slices"
	"strings"
	"testing"

	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/model"
)

// wantOutcomes checks an enum against the values that lead to each outcome. A value that a newer SDK adds
// fails here, until someone decides what it means.
func wantOutcomes[Enum ~string, Outcome comparable](t *testing.T, values []Enum, outcomeOf func(Enum) Outcome, want map[Outcome]string) {
	t.Helper()
	for _, value := range values {
		outcome := outcomeOf(value)
		if !slices.Contains(strings.Fields(want[outcome]), string(value)) {
			t.Errorf("%T %s leads to %v, which nobody has decided", value, value, outcome)
		}
	}
}

func TestEveryStatusHasAState(t *testing.T) {
	want := map[model.State]string{
		model.StateReady: "ACTIVE", model.StateBusy: "CREATING UPDATING DELETING PENDING", model.StateDegraded: "DEGRADED",
		model.StateFailed: "FAILED CREATE_FAILED DELETE_FAILED",
	}
	wantOutcomes(t, types.NodegroupStatus("").Values(), func(s types.NodegroupStatus) model.State { return state(string(s)) }, want)
	wantOutcomes(t, types.ClusterStatus("").Values(), func(s types.ClusterStatus) model.State { return state(string(s)) }, want)
}

func TestEveryUpdateHasAState(t *testing.T) {
	during := func(kind types.UpdateType) model.State { return stateDuring(types.Update{Type: kind}) }
	wantOutcomes(t, types.UpdateType("").Values(), during, map[model.State]string{
		model.StateUpgrading: "VersionUpdate VersionRollback",
		model.StateBusy: `EndpointAccessUpdate LoggingUpdate ConfigUpdate AssociateIdentityProviderConfig DisassociateIdentityProviderConfig
			AssociateEncryptionConfig AddonUpdate VpcConfigUpdate AccessConfigUpdate UpgradePolicyUpdate ZonalShiftConfigUpdate
			AutoModeUpdate RemoteNetworkConfigUpdate DeletionProtectionUpdate CapabilityUpdate ControlPlaneScalingConfigUpdate
			VendedLogsUpdate ControlPlaneEgressUpdate ControlPlaneComponentConfigUpdate CertificateAuthorityUpdate`,
	})

	type outcome struct{ running, failed, unknown bool }
	outcomeOf := func(status types.UpdateStatus) outcome {
		update := types.Update{Status: status}
		return outcome{running: inProgress(update), failed: failed(update), unknown: unknownStatus(update)}
	}
	wantOutcomes(t, types.UpdateStatus("").Values(), outcomeOf, map[outcome]string{
		{running: true}: "InProgress", {failed: true}: "Failed Cancelled", {}: "Successful",
	})
}

func TestEveryUpdateStrategyIsKnown(t *testing.T) {
	known := func(strategy types.NodegroupUpdateStrategies) bool { return slices.Contains(knownStrategies, strategy) }
	wantOutcomes(t, types.NodegroupUpdateStrategies("").Values(), known, map[bool]string{true: "DEFAULT MINIMAL"})
}

func TestEveryVersionStatusIsOfferedOrNot(t *testing.T) {
	type outcome struct{ offered, standard bool }
	outcomeOf := func(status types.VersionStatus) outcome {
		var versions supportedVersions
		versions.add("1.33", status)
		return outcome{offered: versions.offered != nil, standard: versions.standard != nil}
	}
	wantOutcomes(t, append(types.VersionStatus("").Values(), "SIDEWAYS"), outcomeOf, map[outcome]string{
		{offered: true, standard: true}: "STANDARD_SUPPORT", {offered: true}: "EXTENDED_SUPPORT", {}: "UNSUPPORTED SIDEWAYS",
	})
}

func TestEveryImageTypeHasAPublishedReleaseOrNone(t *testing.T) {
	published := func(image types.AMITypes) bool { return releaseParameter(string(image), "1.33") != "" }
	wantOutcomes(t, types.AMITypes("").Values(), published, map[bool]string{
		true: `AL2_x86_64 AL2_x86_64_GPU AL2_ARM_64
			AL2023_x86_64_STANDARD AL2023_ARM_64_STANDARD AL2023_x86_64_NEURON AL2023_x86_64_NVIDIA AL2023_ARM_64_NVIDIA
			BOTTLEROCKET_ARM_64 BOTTLEROCKET_ARM_64_FIPS BOTTLEROCKET_ARM_64_NVIDIA BOTTLEROCKET_ARM_64_NVIDIA_FIPS
			BOTTLEROCKET_x86_64 BOTTLEROCKET_x86_64_FIPS BOTTLEROCKET_x86_64_NVIDIA BOTTLEROCKET_x86_64_NVIDIA_FIPS`,
		false: `CUSTOM WINDOWS_CORE_2019_x86_64 WINDOWS_CORE_2022_x86_64 WINDOWS_CORE_2025_x86_64
			WINDOWS_FULL_2019_x86_64 WINDOWS_FULL_2022_x86_64 WINDOWS_FULL_2025_x86_64`,
	})
}

func TestEveryLifecycleStateCountsOrNot(t *testing.T) {
	const notCapacity model.MachineState = "not capacity"
	outcomeOf := func(lifecycle asg.LifecycleState) model.MachineState {
		if state, counts := machineState(string(lifecycle)); counts {
			return state
		}
		return notCapacity
	}
	wantOutcomes(t, asg.LifecycleState("").Values(), outcomeOf, map[model.MachineState]string{
		model.MachineRunning: "InService",
		model.MachineFailed:  "Quarantined",
		model.MachineStarting: `Pending Pending:Wait Pending:Proceed
			ReplacingRootVolume ReplacingRootVolume:Wait ReplacingRootVolume:Proceed RootVolumeReplaced`,
		model.MachineLeaving: `Terminating Terminating:Wait Terminating:Proceed Terminating:Retained Terminated
			Detaching Detached EnteringStandby`,
		notCapacity: `Standby Warmed:Pending Warmed:Pending:Wait Warmed:Pending:Proceed Warmed:Pending:Retained Warmed:Terminating
			Warmed:Terminating:Wait Warmed:Terminating:Proceed Warmed:Terminating:Retained Warmed:Terminated
			Warmed:Stopped Warmed:Running Warmed:Hibernated`,
	})
}
