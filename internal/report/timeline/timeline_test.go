package timeline

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

var now = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func ago(minutes int) time.Time { return now.Add(-time.Duration(minutes) * time.Minute) }

func input() Input {
	web := &model.Row{Pool: model.Pool{ID: "web"}}
	web.Nodes = []model.Node{{Name: "web-a", Created: ago(900)}, {Name: "web-b", Created: ago(120)}}
	db := &model.Row{Pool: model.Pool{ID: "db"}, Nodes: []model.Node{{Name: "db-a", Created: ago(10)}}}
	return Input{Since: ago(180), Now: now, Row: web, Neighbours: []*model.Row{web, db}}
}

func removed(node string, minutes int) model.Event {
	return model.Event{Kind: "Node", Name: node, Reason: "RemovingNode", At: ago(minutes)}
}

// sizesText gives minutes ago and the size, with a + where that is only the least.
func sizesText(t Timeline) string {
	var points []string
	for _, size := range t.Sizes {
		points = append(points, fmt.Sprintf("%.0f:%d%s", now.Sub(size.At).Minutes(), size.Nodes, map[bool]string{false: "+"}[size.Exact]))
	}
	return strings.Join(points, " ")
}

func TestSizesAreExactOnlyWhereNoNodeCanBeMissing(t *testing.T) {
	for name, c := range map[string]struct {
		set  func(*Input)
		want string
	}{
		"by the nodes alone":   {func(*Input) {}, "180:1+ 120:2+ 60:2"},
		"a node that has gone": {func(in *Input) { in.Events = []model.Event{removed("web-c", 30)} }, "180:1+ 120:2+ 60:3 30:2"},
		"one that went without a word": {
			func(in *Input) {
				in.Events = []model.Event{{Kind: "Node", Name: "web-c", Reason: "NodeNotReady", At: ago(30)}}
			},
			"180:1+ 120:2+ 60:3 30:2",
		},
		"another pool's":         {func(in *Input) { in.Events = []model.Event{removed("db-c", 30)} }, "180:1+ 120:2+ 60:2"},
		"one of an unknown pool": {func(in *Input) { in.Events = []model.Event{removed("ip-10-0-0-1", 30)} }, "180:1+ 120:2+ 30:2"},
		"without events":         {func(in *Input) { in.EventsErr = errors.New("forbidden") }, "180:1+ 120:2+ 0:2"},
		"a cloud's list that lacks a node": {func(in *Input) {
			in.Row.Machines, in.Logs = make([]model.Machine, 2), []model.ActivityLog{{CountsMachines: true, Reach: ago(9000)}}
		}, "180:1+ 120:2+ 60:2"},
		"by the cloud": {func(in *Input) {
			in.Row.Machines = make([]model.Machine, 2)
			activities := []model.Activity{{At: ago(170), Change: -1}, {At: ago(150), Failed: true}, {At: ago(121), Change: 1}}
			in.Logs = []model.ActivityLog{{CountsMachines: true, Reach: ago(9000), Activities: activities}}
		}, "180:2 170:1 121:2"},
	} {
		in := input()
		c.set(&in)
		if got := sizesText(Of(in)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestEntriesAreThePoolsOwnInOneOrder(t *testing.T) {
	in := input()
	in.Row.Groups = []string{"asg-web"}
	in.Runs = []Entry{{At: ago(50), Origin: FromPoolguard, Message: "freeze"}}
	failure := model.Activity{At: ago(125), Message: "quota", Failed: true}
	in.Logs = []model.ActivityLog{{Activities: []model.Activity{failure, failure, {At: ago(181), Message: "too old"}}}}
	in.Events = []model.Event{
		{Kind: "ConfigMap", Reason: "ScaledUpGroup", Message: "group asg-web2 size set to 9", At: ago(45)},
		{Kind: "ConfigMap", Reason: "ScaledUpGroup", Message: "group asg-web size set to 3", At: ago(40)},
		removed("web-c", 30), removed("db-c", 20),
	}
	var got []string
	for _, entry := range Of(in).Entries {
		got = append(got, entry.Text())
	}
	const want = "quota (2 times); web-b joined; freeze; ScaledUpGroup: group asg-web size set to 3; web-c was removed"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

func TestTheChartKeepsAShortPeak(t *testing.T) {
	sizes := []Size{{ago(100), 1, true}, {ago(55), 2, true}, {ago(54), 1, true}}
	lines := Timeline{Since: ago(100), Until: now, Sizes: sizes}.Chart(13, 5)
	if lines[0] != "2 │    █" || lines[1] != "1 │██████████" {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}
