package pools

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
		each := !slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !parseFilter(word).keeps(row) })
		if parseFilter(query).keeps(row) != each {
			t.Errorf("%q is not the sum of its words", query)
		}
	})
}
