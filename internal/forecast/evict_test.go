package forecast_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolguard/poolguard/internal/forecast"
	"github.com/poolguard/poolguard/internal/model"
)

func TestADrainNeedsSparesOnlyForPodsThatFindNoRoom(t *testing.T) {
	w := newWorld()
	w.deploy("big", 3000, 0, 1, 2)
	f := forecast.New(w.cluster(), w.pool)
	played := f.Evict(forecast.Eviction{Nodes: []string{"web-0", "web-1"}})
	if stranded := played.Pods(model.EffectStranded); stranded != 2 || played.Headroom != 2 {
		t.Errorf("%d pods stranded and a headroom of %d, want 2 and 2", stranded, played.Headroom)
	}
	if played := f.Evict(forecast.Eviction{Nodes: []string{"web-0", "web-1"}, Spares: 2}); played.Pods(model.EffectStranded) > 0 {
		t.Errorf("with two spares: %+v", played.Workloads)
	}
}

func TestAPodThatSelectsItsPoolCannotMigrate(t *testing.T) {
	w := newWorld()
	w.label("disk", "ssd", 0, 1, 2)
	w.nodes = append(w.nodes, newNode("young-0", "young", "a"))
	w.deploy("free", 100, 0)
	w.deploy("tied", 100, 1)(func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"disk": "ssd"} })
	f := forecast.New(w.cluster(), w.pool)
	played := f.Evict(forecast.Eviction{Nodes: w.pool.Nodes, Into: f.For(forecast.Pool{Nodes: []string{"young-0"}})})
	if played.Pods(model.EffectStranded) != 1 || played.Workloads[0].Name != "tied" {
		t.Errorf("want only tied to be stranded: %+v", played.Workloads)
	}
}

func TestALostZoneIsMadeUpForInTheOthers(t *testing.T) {
	w := newWorld()
	w.inThreeZones()
	w.deploy("big", 3000, 0, 1, 2)
	loss := forecast.LoseZone([]*forecast.Forecaster{forecast.New(w.cluster(), w.pool)}, zoneNames[0])
	if loss.Pods(model.EffectStranded) != 1 || !slices.Equal(loss.MoreNodes, []int{1}) {
		t.Errorf("%d pods stranded, and %v more nodes; want 1 and [1]", loss.Pods(model.EffectStranded), loss.MoreNodes)
	}
}
