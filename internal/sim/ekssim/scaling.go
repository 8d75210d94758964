package ekssim

import (
	"encoding/xml"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func scalingName(p *sim.Pool) string { return "eks-" + p.Name + "-" + p.ID }

type scalingGroup struct {
	AutoScalingGroupName              string
	MinSize, MaxSize, DesiredCapacity int
	Template                          string     `xml:"LaunchTemplate>Version"`
	Zones                             []string   `xml:"AvailabilityZones>member"`
	Instances                         []instance `xml:"Instances>member"`
}

type instance struct {
	ID                                             string `xml:"InstanceId"`
	AvailabilityZone, LifecycleState, InstanceType string
	Template                                       string `xml:"LaunchTemplate>Version"`
}

func xmlReply(status int, body any) sim.Reply {
	text, _ := xml.Marshal(body)
	return sim.Reply{Status: status, Header: http.Header{"Content-Type": {"text/xml"}}, Body: text}
}

func scalingError(status int, code, message string) sim.Reply {
	if status == http.StatusTooManyRequests {
		status = http.StatusBadRequest // Auto Scaling throttles with a 400
	}
	return xmlReply(status, struct {
		XMLName xml.Name `xml:"ErrorResponse"`
		Code    string   `xml:"Error>Code"`
		Message string   `xml:"Error>Message"`
	}{Code: code, Message: message})
}

func (s server) describeScalingGroups(call sim.Call) sim.Reply {
	form, _ := url.ParseQuery(string(call.Payload))
	var names []string
	for key := range form {
		if strings.HasPrefix(key, "AutoScalingGroupNames.member.") {
			names = append(names, form.Get(key))
		}
	}
	if form.Get("Action") != "DescribeAutoScalingGroups" || len(names) > 50 {
		return scalingError(http.StatusBadRequest, "ValidationError", "expected DescribeAutoScalingGroups with at most 50 names")
	}
	var pools []*sim.Pool
	for _, c := range s.clustersFor(call) {
		notAskedFor := func(p *sim.Pool) bool { return names != nil && !slices.Contains(names, scalingName(p)) }
		pools = append(pools, slices.DeleteFunc(c.ManagedPools(), notAskedFor)...)
	}
	page, next := sim.Page(s.Account, pools, form.Get("NextToken"), 50)
	return xmlReply(http.StatusOK, struct {
		XMLName xml.Name       `xml:"DescribeAutoScalingGroupsResponse"`
		Groups  []scalingGroup `xml:"DescribeAutoScalingGroupsResult>AutoScalingGroups>member"`
		Next    string         `xml:"DescribeAutoScalingGroupsResult>NextToken,omitempty"`
	}{Groups: sim.Map(page, scalingGroupOf), Next: next})
}

// scalingGroupOf adds a roll's surge to the size and to the maximum, as EKS does.
func scalingGroupOf(p *sim.Pool) scalingGroup {
	lifecycle := map[model.MachineState]string{
		model.MachineStarting: "Pending", model.MachineRunning: "InService", model.MachineLeaving: "Terminating",
	}
	return scalingGroup{
		AutoScalingGroupName: scalingName(p), Template: "2",
		MinSize: p.Bounds.Min, MaxSize: p.Bounds.Max + p.Surge(), DesiredCapacity: p.Desired() + p.Surge(),
		Zones: sim.Map(p.Zones, func(zone sim.Zone) string { return zone.Name }),
		Instances: sim.Map(p.Machines, func(m *sim.Machine) instance {
			template := "2"
			if m.Release != p.Aim() {
				template = "1"
			}
			return instance{
				ID: m.ID, InstanceType: p.MachineType, AvailabilityZone: m.ZoneName(),
				LifecycleState: lifecycle[m.State], Template: template,
			}
		}),
	}
}

const terminateAction = "TerminateInstanceInAutoScalingGroup"

func isTermination(call sim.Call) bool {
	form, _ := url.ParseQuery(string(call.Payload))
	return scopeOf(call).service == "autoscaling" && form.Get("Action") == terminateAction
}

func (s server) terminateInstance(call sim.Call) sim.Reply {
	form, _ := url.ParseQuery(string(call.Payload))
	for _, c := range s.clustersFor(call) {
		for _, p := range c.ManagedPools() {
			if m := p.Machine(form.Get("InstanceId")); m != nil {
				m.Remove(terminateAction, form.Get("ShouldDecrementDesiredCapacity") == "true")
				return xmlReply(http.StatusOK, struct {
					XMLName xml.Name `xml:"TerminateInstanceInAutoScalingGroupResponse"`
					ID      string   `xml:"TerminateInstanceInAutoScalingGroupResult>Activity>ActivityId"`
				}{ID: sim.UUID(uint64(m.Serial))})
			}
		}
	}
	return scalingError(http.StatusBadRequest, "ValidationError", "Instance Id not found - No managed instance found")
}
