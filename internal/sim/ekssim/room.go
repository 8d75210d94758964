package ekssim

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"slices"

	"github.com/poolguard/poolguard/internal/sim"
)

// subnets has one for each zone.
var subnets = []string{"subnet-0a1b2c3d", "subnet-1b2c3d4e", "subnet-2c3d4e5f"}

func isEC2(action string) func(sim.Call) bool {
	return func(call sim.Call) bool {
		return scopeOf(call).service == "ec2" && call.Query("Action") == action && call.Query("Version") == "2016-11-15"
	}
}

func ec2Error(status int, code, message string) sim.Reply {
	if code == "AccessDenied" {
		code = "UnauthorizedOperation"
	}
	return xmlReply(status, struct {
		XMLName xml.Name `xml:"Response"`
		Code    string   `xml:"Errors>Error>Code"`
		Message string   `xml:"Errors>Error>Message"`
	}{Code: code, Message: message})
}

func (s server) describeSubnets(call sim.Call) sim.Reply {
	type subnet struct {
		ID   string `xml:"subnetId"`
		Zone string `xml:"availabilityZone"`
		Free int    `xml:"availableIpAddressCount"`
	}
	var found []subnet
	for n := 1; call.Query(fmt.Sprint("SubnetId.", n)) != ""; n++ {
		zone := slices.Index(subnets, call.Query(fmt.Sprint("SubnetId.", n)))
		if zone < 0 {
			return ec2Error(http.StatusBadRequest, "InvalidSubnetID.NotFound", "The subnet ID does not exist")
		}
		found = append(found, subnet{subnets[zone], s.Traits.Zones[zone], s.FreeAddresses()})
	}
	return xmlReply(http.StatusOK, struct {
		XMLName xml.Name `xml:"DescribeSubnetsResponse"`
		Subnets []subnet `xml:"subnetSet>item"`
	}{Subnets: found})
}

func (s server) describeInstances(call sim.Call) sim.Reply {
	type reservation struct {
		ID      string `xml:"instancesSet>item>instanceId"`
		Type    string `xml:"instancesSet>item>instanceType"`
		Cores   int    `xml:"instancesSet>item>cpuOptions>coreCount"`
		Threads int    `xml:"instancesSet>item>cpuOptions>threadsPerCore"`
	}
	var machines []*sim.Machine
	for _, cluster := range s.clustersFor(call) {
		for _, pool := range cluster.Pools {
			machines = append(machines, pool.Machines...)
		}
	}
	page, next := sim.Page(s.Account, machines, call.Query("NextToken"), 1000)
	return xmlReply(http.StatusOK, struct {
		XMLName      xml.Name      `xml:"DescribeInstancesResponse"`
		Reservations []reservation `xml:"reservationSet>item"`
		Next         string        `xml:"nextToken,omitempty"`
	}{Next: next, Reservations: sim.Map(page, func(m *sim.Machine) reservation {
		return reservation{m.ID, m.Pool.MachineType, sim.CPUsPerMachine / 2, 2}
	})})
}

func (s server) getServiceQuota(call sim.Call) sim.Reply {
	var asked struct{ ServiceCode, QuotaCode string }
	err := call.Decode(&asked)
	if err != nil || asked.ServiceCode != "ec2" || call.Header.Get("X-Amz-Target") != "ServiceQuotasV20190624.GetServiceQuota" {
		return failure(http.StatusBadRequest, "NoSuchResourceException", "The request names no quota.")
	}
	limit, _ := s.CPUQuota()
	return sim.OK(sim.Object{"Quota": sim.Object{"QuotaCode": asked.QuotaCode, "Value": limit}})
}
