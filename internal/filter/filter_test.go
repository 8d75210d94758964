package filter

import (
	"slices"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func FuzzFilter(f *testing.F) {
	f.Add("cloud:eks is:frozen !spot")
	f.Add("is: ! :x")
	row := &model.Row{Pool: model.Pool{Ref: "eks/prod/web", Cloud: "eks", Frozen: true}}
	f.Fuzz(func(t *testing.T, query string) {
		each := !slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !Parse(word).Keeps(row) })
		if Parse(query).Keeps(row) != each {
			t.Errorf("%q is not the sum of its words", query)
		}
	})
}

func TestLabelsMatchWhole(t *testing.T) {
	row := &model.Row{Pool: model.Pool{Ref: "eks/shop/web", NewerImage: "2"}, Labels: model.Labels{"env": "Prod-EU"}}
	wanted := map[string]bool{
		"label:env=prod-eu": true, "env=prod-eu": true, "label:env": true, "is:newer": true,
		"label:env=prod": false, "label:tier": false, "!label:env": false,
	}
	for query, want := range wanted {
		if got := Parse(query).Keeps(row); got != want {
			t.Errorf("%s: got %t", query, got)
		}
	}
}
