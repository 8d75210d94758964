package detail

import (
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func TestANodePoolsGaugeIsItsFullestLimit(t *testing.T) {
	limits := []model.Limit{{Resource: "cpu", Percent: 25}, {Resource: "nodes", Percent: 33}}
	for want, facts := range map[string]model.NodePool{"no limit": {}, "33% of limit": {Limits: limits}} {
		if got := Gauge(&model.Row{Pool: model.Pool{Karpenter: &facts}}, 12)[0].Value; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
