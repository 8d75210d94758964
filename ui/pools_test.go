package ui

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/poolguard/poolguard/internal/model"
)

func TestRowsHoldStillUnderTheKeysAndTheSelectionFollowsThePool(t *testing.T) {
	drive(t, func(d *driver) {
		d.wantOrder("[checkout] workers database spot")
		d.keys("j")
		time.Sleep(time.Second)
		d.fixture.World.SetReady(d.fixture.Cluster.Pools[2], 0, false)
		d.poll()
		d.wantOrder("checkout [workers] database spot")
		time.Sleep(holdStill)
		d.send(tick(time.Now()))
		d.wantOrder("checkout database [workers] spot")
	})
}

func TestAScreenLeftAloneGoesBackToTheWorst(t *testing.T) {
	drive(t, func(d *driver) {
		d.show(manyRows(d.snapshot.Rows[0], 100, func(i int) string { return fmt.Sprintf("pool-%02d", i) }))
		d.keys("G")
		if strings.Contains(d.View(), "pool-00") {
			t.Fatal("the end of the list shows its top")
		}
		time.Sleep(leftAlone + time.Second)
		d.send(tick(time.Now()))
		if !strings.Contains(d.View(), "pool-00") || d.pools.chosen().Name != "pool-99" {
			t.Errorf("want the top in sight and the selection kept:\n%s", d.View())
		}
	})
}

func TestFilterAndSort(t *testing.T) {
	for keys, want := range map[string]string{
		"/cloud:ion is:sick":  "[checkout] workers",
		"/cloud:eks":          "",
		"/is:":                "[checkout] workers database spot",
		"/is:read":            "[spot]",
		"/!is:autoscaled !SP": "[database]",
		"/terraform":          "[workers]",
		"o":                   "[checkout] database spot workers",
		"ooO":                 "spot database [checkout] workers",
		"zjj":                 "checkout workers [database] spot",
	} {
		drive(t, func(d *driver) {
			d.keys(keys)
			d.wantOrder(want)
		})
	}
}

func FuzzFilter(f *testing.F) {
	f.Add("cloud:eks is:frozen !spot")
	f.Add("is: ! :x")
	row := &model.Row{Pool: model.Pool{Ref: "eks/prod/web", Cloud: "eks", Frozen: true}}
	f.Fuzz(func(t *testing.T, query string) {
		each := !slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !parseFilter(word).keeps(row) })
		if parseFilter(query).keeps(row) != each {
			t.Errorf("%q is not the sum of its words", query)
		}
	})
}

func TestNoRunOfSlipsStartsAWrite(t *testing.T) {
	for _, first := range []string{"u", "U", "s", "f", "R", "A"} {
		drive(t, func(d *driver) {
			d.keys("j", first, first, "enter", "enter", "enter", "enter", "enter", "enter", "enter")
			d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("y\ny\n"), Paste: true})
			time.Sleep(time.Minute)
			if _, asking := d.top().(*wizard); !asking || d.fixture.Account.Traffic().Writes > 0 {
				t.Errorf("after %s:\n%s", first, d.View())
			}
		})
	}
}

func TestALateAnswerIsDropped(t *testing.T) {
	drive(t, func(d *driver) {
		d.keys("j", "u", "enter")
		_, late := d.Update(tea.KeyMsg{Type: tea.KeyEnter})
		d.keys("esc")
		d.do(late)
		if w := d.top().(*wizard); w.step != stepHold || w.plan != nil {
			t.Errorf("the wizard moved on to %s", w.step)
		}
	})
}

func TestTheGauge(t *testing.T) {
	n := model.Known
	for want, size := range map[string]model.Size{
		"[●────────]": {Min: n(2), Max: n(9), Desired: n(2), Live: n(2)},
		"[────●───○]": {Min: n(2), Max: n(9), Desired: n(9), Live: n(5)},
		"<─────────]": {Min: n(2), Max: n(9), Desired: n(0), Live: n(0)},
		"[────────○>": {Min: n(2), Max: n(9), Desired: n(9), Live: n(10)},
		"?":           {Desired: n(3), Live: n(3)},
	} {
		got := ""
		for _, cell := range gauge(&model.Row{Pool: model.Pool{Size: size}}, gaugeWidth) {
			got += cell.text
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := sparkline(&model.Row{Trend: []int32{5, 5, 3, 5, 5, 5, 7, 7}}, 4).text; got != "▄▁▄█" {
		t.Errorf("a dip between two cells must show: got %s", got)
	}
}
