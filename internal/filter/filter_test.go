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

func TestAnExactFilterTakesWholeNamesAndGlobs(t *testing.T) {
	cluster := model.Cluster{Name: "prod-payments"}
	row := &model.Row{Pool: model.Pool{Ref: "eks/prod-payments/db-1", Name: "db-1", Source: "eks", Cluster: cluster, Version: "1.33.2"}}
	wanted := map[string]bool{
		"cluster:prod": false, "cluster:prod*": true, "cluster:Prod-Payments": true, "prod": false, "db": false, "db-?": true,
		"!db-1": false, "eks/*/db-1": true, "version:1.3": false, "version:1.33": true, "!lable:env=prod": false,
	}
	for query, want := range wanted {
		if got := ParseExact(query).Keeps(row); got != want {
			t.Errorf("%s: got %t", query, got)
		}
	}
}

func TestAnUnknownKeyIsAMistakeAndAnARNIsNot(t *testing.T) {
	if got := Parse("clustr:shop").Mistake; got != `there is no key "clustr"; did you mean cluster?` {
		t.Errorf("got %q", got)
	}
	row := &model.Row{Pool: model.Pool{Ref: "kube/arn:aws:eks:eu-west-1:1:cluster/shop/web"}}
	if !Parse("arn:aws:eks").Keeps(row) {
		t.Error("an ARN is not found")
	}
}

func TestAMistypedStateOrNameIsNoticed(t *testing.T) {
	for query, isMistake := range map[string]bool{"!state:redy": true, "state:rea": true, "state:ready": false, "state:f*": false} {
		if got := ParseExact(query).Mistake; (got != "") != isMistake {
			t.Errorf("%s: got %q", query, got)
		}
	}
	rows := []*model.Row{{Pool: model.Pool{Ref: "eks/shop/checkout", Name: "checkout"}}}
	for query, want := range map[string]bool{"chekout": true, "checkout": false, "at-max": false} {
		if _, got := Parse(query).Misspelled(rows); got != want {
			t.Errorf("%s: got %t", query, got)
		}
	}
}
