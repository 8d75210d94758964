package capisim

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/poolguard/poolguard/internal/sim"
)

// listEvents has the MachineDeployment controller's event for each resize of the last hour.
func (s server) listEvents(call sim.Call) sim.Reply {
	list := corev1.EventList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "EventList"}, Items: []corev1.Event{}}
	c := s.clusterIn(call)
	if c == nil {
		return sim.OK(list)
	}
	for _, p := range c.ManagedPools() {
		for i, resize := range p.SizeChanges() {
			if c.Now().Sub(resize.At) > time.Hour || len(p.Machines) == 0 {
				continue
			}
			name := fmt.Sprintf("%s.%d", p.Name, i)
			list.Items = append(list.Items, corev1.Event{
				ObjectMeta:     metav1.ObjectMeta{Name: name, Namespace: namespaceOf(c), UID: types.UID(name), ResourceVersion: "1"},
				InvolvedObject: corev1.ObjectReference{Kind: "MachineDeployment", Name: p.Name},
				Type:           corev1.EventTypeNormal, Reason: "SuccessfulScale", LastTimestamp: metav1.NewTime(resize.At),
				Message: fmt.Sprintf("Scaled MachineSet %s: %d -> %d", setName(p.Machines[0]), resize.From, resize.To),
			})
		}
	}
	return sim.OK(list)
}
