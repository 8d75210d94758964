package inventory

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// Volume is a PersistentVolumeClaim, with the volume that it is bound to.
type Volume struct {
	Claim string
	// Bound is false if the volume was not found, and then nothing below is known.
	Bound bool
	// Local means that the data is on one node's own disk.
	Local bool
	// LabelKeys are the node labels that decide where it can be attached.
	LabelKeys []string
	affinity  *nodeaffinity.LazyErrorNodeSelector
	zones     []string
}

// Reaches reports whether a pod on the node could use the volume.
func (v *Volume) Reaches(node *Node) bool {
	if v.zones != nil && node.Zone() != "" && !slices.Contains(v.zones, node.Zone()) {
		return false
	}
	if v.affinity == nil {
		return true
	}
	matches, _ := v.affinity.Match(node.object()) // a term that cannot be parsed matches nothing
	return matches
}

// volumesOf leaves out generic ephemeral volumes, which are made anew with each pod.
func (b *Builder) volumesOf(pod *corev1.Pod) (volumes []*Volume) {
	for i := range pod.Spec.Volumes {
		claim := pod.Spec.Volumes[i].PersistentVolumeClaim
		if claim == nil {
			continue
		}
		b.needs[Volumes] = true
		volumes = append(volumes, intern(b.claims, pod.Namespace+"/"+claim.ClaimName, func() *Volume {
			return &Volume{Claim: claim.ClaimName}
		}))
	}
	return volumes
}

// AddClaim adds a claim. Claims come after pods, and before volumes.
func (b *Builder) AddClaim(claim *corev1.PersistentVolumeClaim) {
	if volume := b.claims[claim.Namespace+"/"+claim.Name]; volume != nil && claim.Spec.VolumeName != "" {
		b.volumes[claim.Spec.VolumeName] = volume
	}
}

// AddVolume adds a PersistentVolume.
func (b *Builder) AddVolume(persistent *corev1.PersistentVolume) {
	volume := b.volumes[persistent.Name]
	if volume == nil {
		return
	}
	if affinity := persistent.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		volume.affinity, volume.LabelKeys = nodeaffinity.NewLazyErrorNodeSelector(affinity.Required), keysOf(affinity.Required)
	}
	for _, key := range []string{corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone} {
		if zones := persistent.Labels[key]; zones != "" {
			volume.zones, volume.LabelKeys = strings.Split(zones, "__"), append(volume.LabelKeys, corev1.LabelTopologyZone)
		}
	}
	volume.Bound = true
	volume.Local = persistent.Spec.Local != nil || persistent.Spec.HostPath != nil || slices.ContainsFunc(volume.LabelKeys, namesOneNode)
}

// namesOneNode knows the topology keys of the drivers for local disks, such as topology.topolvm.io/node.
func namesOneNode(key string) bool {
	name := key[strings.LastIndex(key, "/")+1:]
	return slices.Contains([]string{"hostname", "node", "nodename", "nodeid"}, name)
}

// The cluster autoscaler's annotations, with which a pod's author says that its local data may go.
const (
	safeToEvict        = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
)

// systemPaths hold the node's own files, which a pod mounts to look at them and not to keep data.
var systemPaths = []string{
	"/boot", "/dev", "/etc", "/lib", "/proc", "/run", "/sys", "/usr", "/var/log", "/var/run",
	"/var/lib/containerd", "/var/lib/docker", "/var/lib/kubelet",
}

func scratchOf(pod *corev1.Pod) (scratch string) {
	if pod.Annotations[safeToEvict] == "true" {
		return ""
	}
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		switch {
		case volume.EmptyDir == nil && volume.HostPath == nil:
		case slices.Contains(strings.FieldsFunc(pod.Annotations[safeToEvictVolumes], isSeparator), volume.Name):
		case volume.HostPath != nil && keepsData(pod, volume):
			return "hostPath data in " + volume.HostPath.Path
		case volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault:
			scratch = "emptyDir data"
		}
	}
	return scratch
}

func isSeparator(r rune) bool { return r == ',' || r == ' ' }

func keepsData(pod *corev1.Pod, volume *corev1.Volume) bool {
	path := volume.HostPath.Path
	ofSystem := slices.ContainsFunc(systemPaths, func(system string) bool { return strings.HasPrefix(path+"/", system+"/") })
	if ofSystem || path == "/" || ptr.Deref(volume.HostPath.Type, "") == corev1.HostPathSocket {
		return false
	}
	mounted := false
	for i := range pod.Spec.Containers {
		for _, mount := range pod.Spec.Containers[i].VolumeMounts {
			if mount.Name == volume.Name && !mount.ReadOnly {
				return true
			}
			mounted = mounted || mount.Name == volume.Name
		}
	}
	return !mounted
}
