package capisim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/sim"
	"github.com/poolguard/poolguard/internal/sim/kubesim"
)

const (
	minSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
	maxSize      = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
	deferUpgrade = "topology.cluster.x-k8s.io/defer-upgrade"
)

// namespaceOf gives each cluster its own, since pools of two clusters may have one name.
func namespaceOf(c *sim.Cluster) string { return namespace + "-" + c.Name }

func metaOf(c *sim.Cluster, name, uid string, revision int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: namespaceOf(c), UID: types.UID(uid), ResourceVersion: strconv.Itoa(revision + 1)}
}

func (s server) object(apiGroup, kind string, meta metav1.ObjectMeta) kubesim.Custom {
	of := metav1.TypeMeta{APIVersion: apiGroup + "/" + s.version(), Kind: kind}
	return kubesim.Custom{TypeMeta: of, Metadata: meta, Spec: sim.Object{}}
}

func (s server) reference(apiGroup, kind, name string) sim.Object {
	if s.version() == "v1beta1" {
		return sim.Object{"apiVersion": apiGroup + "/v1beta1", "kind": kind, "name": name}
	}
	return sim.Object{"apiGroup": apiGroup, "kind": kind, "name": name}
}

func (s server) clusters() []kubesim.Custom { return sim.Map(s.Clusters, s.cluster) }

func (s server) cluster(c *sim.Cluster) kubesim.Custom {
	revision, _ := strconv.Atoi(c.Notes[revisionNote])
	for _, p := range c.Pools {
		revision += p.Revision
	}
	object := s.object(group, "Cluster", metaOf(c, c.Name, c.ID, revision))
	address, _ := url.Parse(c.Address)
	port, _ := strconv.Atoi(cmp.Or(address.Port(), "443"))
	object.Spec["controlPlaneEndpoint"] = sim.Object{"host": address.Hostname(), "port": port}
	object.Spec["controlPlaneRef"] = s.reference(controlPlaneGroup, "KubeadmControlPlane", c.Name)
	if c.Kind == Topology {
		workers := sim.Object{"machineDeployments": sim.Map(c.ManagedPools(), entryOf)}
		object.Spec["topology"] = sim.Object{"classRef": sim.Object{"name": "standard"}, "version": "v" + c.Version, "workers": workers}
	}
	return object
}

// entry is one of spec.topology.workers.machineDeployments.
type entry struct {
	Class    string `json:"class"`
	Name     string `json:"name"`
	Replicas *int   `json:"replicas,omitempty"`
	Metadata struct {
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata,omitzero"`
}

// awaitsUpgrade is true of a pool that the topology controller leaves alone, so that its entry and its MachineDeployment can differ.
func awaitsUpgrade(p *sim.Pool) bool {
	return p.Cluster.Kind == Topology && p.Aim().Version != p.Cluster.Version
}

// revisionNote makes a kept entry change the Cluster's resourceVersion, and not the MachineDeployment's.
const revisionNote = "revision of entries"

func entryNote(p *sim.Pool) string { return "entry of " + p.Name }

// keepEntry stores an entry that does not reach its pool yet.
func keepEntry(p *sim.Pool, e entry) {
	text, _ := json.Marshal(e)
	p.Cluster.Notes[entryNote(p)] = string(text)
	p.Cluster.Notes[revisionNote] = strconv.Itoa(p.Cluster.NextRevision())
}

// entryOf defers the upgrade of a pool that is behind, since otherwise it would not be.
func entryOf(p *sim.Pool) entry {
	e := entry{Class: "worker", Name: "md-" + p.Name}
	if kept := p.Cluster.Notes[entryNote(p)]; awaitsUpgrade(p) && json.Unmarshal([]byte(kept), &e) == nil {
		return e
	}
	annotations := boundsOf(p)
	if awaitsUpgrade(p) {
		annotations[deferUpgrade] = ""
	}
	if len(annotations) > 0 {
		e.Metadata.Annotations = annotations
	}
	if !p.Bounds.Set {
		e.Replicas = new(p.Desired())
	}
	return e
}

func boundsOf(p *sim.Pool) map[string]string {
	if !p.Bounds.Set {
		return map[string]string{}
	}
	return map[string]string{minSize: strconv.Itoa(p.Bounds.Min), maxSize: strconv.Itoa(p.Bounds.Max)}
}

func (s server) controlPlanes() []kubesim.Custom {
	return sim.Map(s.Clusters, func(c *sim.Cluster) kubesim.Custom {
		object := s.object(controlPlaneGroup, "KubeadmControlPlane", metaOf(c, c.Name, c.ID+"-control-plane", 0))
		object.Spec["version"], object.Status = "v"+c.Version, sim.Object{"version": "v" + c.Version, "replicas": 3, s.upToDateField(): 3}
		if upgrade := c.Upgrade(); upgrade.Running() {
			object.Spec["version"], object.Status[s.upToDateField()] = "v"+upgrade.Target.Version, 1
		}
		return object
	})
}

func (s server) templates() (objects []kubesim.Custom) {
	for _, c := range s.Clusters {
		for _, name := range Templates {
			object := s.object(templateGroup, "VSphereMachineTemplate", metaOf(c, name, c.ID+"-"+name, 0))
			object.Spec["template"] = sim.Object{"spec": sim.Object{"numCPUs": 4, "template": c.Notes[ImageNote]}}
			objects = append(objects, object)
		}
	}
	return objects
}

func (s server) deployments() (objects []kubesim.Custom) {
	for _, c := range s.Clusters {
		objects = append(objects, sim.Map(c.ManagedPools(), s.deployment)...)
	}
	return objects
}

// isPaused stands for a roll that has stopped short, since one of Cluster API's never ends in a failure.
func isPaused(p *sim.Pool) bool {
	return p.Rolled != nil && (p.Rolled.Cancelled || p.Rolled.Failure != "")
}

func (s server) deployment(p *sim.Pool) kubesim.Custom {
	c, aim := p.Cluster, p.Aim()
	object := s.object(group, "MachineDeployment", metaOf(c, p.Name, p.ID, p.Revision))
	object.Metadata.Generation, object.Metadata.Annotations = 2, boundsOf(p)
	object.Metadata.Labels = map[string]string{group + "/cluster-name": c.Name}
	if c.Kind == Topology {
		object.Metadata.Labels["topology."+group+"/deployment-name"] = entryOf(p).Name
	}
	object.Spec = p.Settings()
	maps.Copy(object.Spec, sim.Object{
		"clusterName": c.Name, "replicas": p.Desired(),
		"template": s.machineTemplate(c, aim),
	})
	if isPaused(p) {
		object.Spec["paused"] = true
	}
	object.Status = sim.Object{"observedGeneration": 2, "replicas": len(p.Machines)}
	if (p.Operation.Running() && p.Operation.Kind == sim.Resize) || (isPaused(p) && p.Rolled.Running()) {
		object.Status["observedGeneration"] = 1
	}
	object.Status[s.upToDateField()] = p.Count(func(m *sim.Machine) bool { return m.Release == aim })
	if roll := p.Rolled; roll.Running() && c.Now().Sub(roll.Started) < c.World.Pace.Lag {
		object.Status[s.upToDateField()] = len(p.Machines) // the count trails a change, although the generation does not
	}
	strategy := sim.Object{"type": "RollingUpdate", "rollingUpdate": sim.Object{"maxSurge": 1, "maxUnavailable": 0}}
	if s.version() == "v1beta1" {
		object.Spec["strategy"] = strategy
	} else {
		object.Spec["rollout"] = sim.Object{"strategy": strategy}
	}
	return object
}

func (s server) machineTemplate(c *sim.Cluster, of sim.Release) sim.Object {
	template := s.reference(templateGroup, "VSphereMachineTemplate", cmp.Or(of.Template, Templates[0]))
	spec := sim.Object{"clusterName": c.Name, "version": "v" + of.Version, "infrastructureRef": template}
	if kind := c.Notes[BootstrapNote]; kind != "" {
		spec["bootstrap"] = sim.Object{"configRef": s.reference("bootstrap."+group, kind, c.Name)}
	}
	return sim.Object{"spec": spec}
}

func setName(m *sim.Machine) string {
	return m.Pool.Name + "-" + string(m.Release.Version) + "-" + cmp.Or(m.Release.Template, Templates[0])
}

func labelsOf(p *sim.Pool) map[string]string {
	return map[string]string{group + "/cluster-name": p.Cluster.Name, group + "/deployment-name": p.Name}
}

// machineSets has one for each release that a pool's machines have.
func (s server) machineSets() (objects []kubesim.Custom) {
	for _, c := range s.Clusters {
		for _, p := range c.ManagedPools() {
			seen := map[sim.Release]bool{}
			for _, m := range p.Machines {
				if seen[m.Release] {
					continue
				}
				seen[m.Release] = true
				object := s.object(group, "MachineSet", metaOf(c, setName(m), p.ID+setName(m), 0))
				object.Metadata.Labels, object.Spec["template"] = labelsOf(p), s.machineTemplate(c, m.Release)
				objects = append(objects, object)
			}
		}
	}
	return objects
}

func (s server) upToDateField() string {
	if s.version() == "v1beta1" {
		return "updatedReplicas"
	}
	return "upToDateReplicas"
}

// phases has no Failed: a Machine that cannot start stays as it is, and only its conditions say why.
var phases = map[model.MachineState]string{
	model.MachineStarting: "Provisioning", model.MachineFailed: "Provisioning",
	model.MachineRunning: "Running", model.MachineLeaving: "Deleting",
}

func (s server) machines() (objects []kubesim.Custom) {
	for _, c := range s.Clusters {
		for _, p := range c.ManagedPools() {
			objects = append(objects, sim.Map(p.Machines, s.machine)...)
		}
	}
	return objects
}

func (s server) machine(m *sim.Machine) kubesim.Custom {
	c, node := m.Pool.Cluster, s.Traits.Node(m)
	object := s.object(group, "Machine", metaOf(c, node.Name, m.ID, m.Revision))
	object.Metadata.Labels, object.Metadata.CreationTimestamp = labelsOf(m.Pool), metav1.NewTime(m.Created)
	object.Metadata.OwnerReferences = []metav1.OwnerReference{{Kind: "MachineSet", Name: setName(m), Controller: new(true)}}
	if m.DeleteFirst {
		object.Metadata.Annotations = map[string]string{deleteMachine: "yes"}
	}
	if m.State == model.MachineLeaving {
		object.Metadata.DeletionTimestamp = new(metav1.NewTime(m.Left))
	}
	object.Spec["version"], object.Status = "v"+m.Release.Version, sim.Object{"phase": phases[m.State]}
	if m.State == model.MachineStarting && m.Pool.StockOut != "" {
		object.Status["conditions"] = []sim.Object{{"type": "InfrastructureReady", "status": "False", "message": m.Pool.StockOut}}
	}
	if m.Registered {
		object.Spec["providerID"], object.Status["nodeRef"] = node.ProviderID, sim.Object{"name": node.Name}
	}
	return object
}

// BootstrapNote, in a cluster's Notes, is the kind of its pools' bootstrap template.
const BootstrapNote = "bootstrap"
