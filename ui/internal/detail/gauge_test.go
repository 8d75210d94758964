package detail

import (
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func TestTheGaugePlacesLiveAndDesiredBetweenTheBounds(t *testing.T) {
	n := model.Known
	for want, size := range map[string]model.Size{
		"[●────────]": {Min: n(2), Max: n(9), Desired: n(2), Live: n(2)},
		"[────●───○]": {Min: n(2), Max: n(9), Desired: n(9), Live: n(5)},
		"<─────────]": {Min: n(2), Max: n(9), Desired: n(0), Live: n(0)},
		"[────────○>": {Min: n(2), Max: n(9), Desired: n(9), Live: n(10)},
		"?":           {Desired: n(3), Live: n(3)},
	} {
		got := ""
		for _, cell := range Gauge(&model.Row{Pool: model.Pool{Size: size}}, 11) {
			got += cell.Value
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheSparklineShowsADipBetweenTwoCells(t *testing.T) {
	if got := Sparkline(&model.Row{Trend: []int32{5, 5, 3, 5, 5, 5, 7, 7}}, 4).Value; got != "▄▁▄█" {
		t.Errorf("got %s", got)
	}
}
