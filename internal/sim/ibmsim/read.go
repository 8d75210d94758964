package ibmsim

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
)

func (s server) versions(sim.Call) sim.Reply {
	return sim.OK(sim.Object{platform(s.Traits.Versions[0]): sim.Map(s.Traits.Versions, func(v model.Version) sim.Object {
		parts, end := v.Parts(), s.EndOfSupport(v).Format(time.RFC3339)
		return sim.Object{"major": parts[0], "minor": parts[1], "patch": parts[2], "end_of_service": end}
	})})
}

func (s server) listClusters(kind string) func(sim.Call) sim.Reply {
	return func(sim.Call) sim.Reply {
		return sim.OK(sim.Map(slices.DeleteFunc(slices.Clone(s.Clusters), func(c *sim.Cluster) bool { return c.Kind != kind }), cluster))
	}
}

func cluster(c *sim.Cluster) sim.Object {
	version := string(c.Version)
	if upgrade := c.Upgrade(); upgrade.Running() {
		version += " --> " + string(upgrade.Target.Version) + " (pending)"
	}
	return sim.Object{
		"id": clusterID(c), "name": c.Name, "region": c.Region, "resourceGroup": resourceGroup, "provider": c.Kind,
		"type": platform(c.Version), "state": "normal", "masterKubeVersion": version, "masterURL": c.Address,
	}
}

func getCluster(_ request, c *sim.Cluster) sim.Reply {
	body, state := cluster(c), "deployed"
	switch upgrade := c.Upgrade(); {
	case upgrade.Running():
		state = "updating"
	case upgrade.Failed():
		state = "update_failed"
	}
	body["lifecycle"] = sim.Object{"masterState": state}
	return sim.OK(body)
}

func pool(p *sim.Pool) sim.Object {
	body := p.Settings()
	maps.Copy(body, sim.Object{
		"id": poolID(p), "poolName": p.Name, "flavor": p.MachineType, "workerCount": p.CopiedSize, "autoscaleEnabled": p.AutoscalerOn(),
		"lifecycle": sim.Object{"desiredState": "active", "actualState": ""},
		"zones": sim.Map(p.Zones, func(zone sim.Zone) sim.Object {
			fields := sim.Object{"id": zone.Name, "workerCount": zone.Desired}
			if rebalances := p.Cluster.Kind == VPC && !p.NoRefill; rebalances || !p.Cluster.Yes(RebalancingOffIsOmitted) {
				fields["autobalanceEnabled"] = rebalances
			}
			return fields
		}),
	})
	return body
}

func listPools(_ request, c *sim.Cluster) sim.Reply { return sim.OK(sim.Map(c.ManagedPools(), pool)) }

func getPool(r request, c *sim.Cluster) sim.Reply {
	if p := findPool(c, r.Query("workerpool")); p != nil {
		return sim.OK(pool(p))
	}
	return refuse(r.Call, http.StatusNotFound, "The specified worker pool could not be found.")
}

func workers(c *sim.Cluster) (all []*sim.Machine) {
	for _, p := range c.ManagedPools() {
		all = append(all, p.Machines...)
	}
	return all
}

func listWorkers(_ request, c *sim.Cluster) sim.Reply {
	states := map[model.MachineState]string{
		model.MachineStarting: "provisioning", model.MachineRunning: "deployed",
		model.MachineLeaving: "deleting", model.MachineFailed: "provision_failed",
	}
	return sim.OK(sim.Map(workers(c), func(m *sim.Machine) sim.Object {
		state := states[m.State]
		if m.State == model.MachineStarting && m.Registered {
			state = "reloading"
		}
		return sim.Object{
			"id": m.ID, "poolID": poolID(m.Pool), "poolName": m.Pool.Name, "location": m.ZoneName(),
			"kubeVersion": sim.Object{"actual": m.Release.Version, "target": c.Version}, "lifecycle": sim.Object{"actualState": state},
			"networkInterfaces": []sim.Object{{"ipAddress": privateAddress(m), "primary": true}},
		}
	}))
}

func listAddOns(_ request, c *sim.Cluster) sim.Reply {
	if c.ConfigMaps[ConfigMapName] == nil {
		return sim.OK([]sim.Object{})
	}
	addOn := sim.Object{
		"name": "cluster-autoscaler", "version": addOnVersion(c), "healthState": "normal",
		"supportedKubeRange": ">=1.30.0 <1.36.0", "supportedOCPRange": ">=4.16.0 <4.20.0",
	}
	if oldAddOn(c) {
		addOn["supportedKubeRange"], addOn["supportedOCPRange"] = ">=1.28.0 <1.35.0", ">=4.15.0 <4.19.0"
	}
	return sim.OK([]sim.Object{addOn})
}

func rbacStatus(request, *sim.Cluster) sim.Reply {
	return sim.OK(sim.Object{"synchronized": true, "error": false})
}

const kubeconfigText = `apiVersion: v1
kind: Config
current-context: %[1]s
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: operator}}]
clusters: [{name: %[1]s, cluster: {server: %[2]q, certificate-authority: ca-%[1]s.pem}}]
users: [{name: operator, user: {auth-provider: {name: oidc, config: {id-token: %[3]s}}}}]
`

func kubeconfig(r request, c *sim.Cluster) sim.Reply {
	if c.Account.Lacks == "Operator" && c.Yes(KubeconfigNeedsOperator) {
		return refuse(r.Call, http.StatusForbidden, "You are not authorized to complete this action.")
	}
	text := fmt.Appendf(nil, kubeconfigText, c.Name, c.Address, c.Token)
	if platform(c.Version) == "openshift" {
		text, _, _ = bytes.Cut(text, []byte("users:")) // a user comes from `oc login`
	}
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	add := func(name string, text []byte) {
		file, _ := writer.CreateHeader(&zip.FileHeader{Name: "kubeConfig/" + name})
		_, _ = file.Write(text)
	}
	add("ca-"+c.Name+".pem", sim.Certificate())
	add("kube-config.yaml", text)
	_ = writer.Close()
	return sim.Reply{Status: http.StatusOK, Header: http.Header{"Content-Type": {"application/zip"}}, Body: archive.Bytes()}
}
