package eval

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatOutgrowsTheBudgetIsUnknownAndTheRestIsNot(t *testing.T) {
	var doubling, aliases strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "l%d = [local.l%d, local.l%[2]d]\n", i+1, i)
		fmt.Fprintf(&aliases, `a%d: &a%[1]d [*a%d, *a%[2]d]\n`, i+1, i)
	}
	locals := "locals {\nl0 = 1\n" + doubling.String() +
		"many = flatten([for a in range(20) : [for b in range(1000) : \"${a}-${b}\"]])\nwide = format(\"%100000s\", \"\")\n}\n"
	for _, costly := range []string{
		`format("%99999999999d", 1)`,
		`format("%.99999999999f", 1)`,
		`formatlist("%9999999s", local.many)`,
		`indent(2000000000, "a\nb")`,
		`length(distinct(local.many))`,
		`join(local.wide, local.many)`,
		`replace(local.wide, " ", local.wide)`,
		`length(setproduct(local.many, local.many))`,
		`"n${1e99999999}"`,
		`yamldecode("a0: &a0 1\n` + aliases.String() + `")`,
		`local.l60`,
	} {
		files := locals + `resource "pool" "p" { size = try(` + costly + ", 3) }\n" + `resource "pool" "q" { size = max(1, 2) }`
		if got := sizes(t, files, Options{}); got != "pool.p=? pool.q=2" {
			t.Errorf("%.60s: got %.60s", costly, got)
		}
	}
}

func TestAFilterOverTheWholeMapInEachInstanceEnds(t *testing.T) {
	config, err := evaluate(t, `
		locals { all = merge([for a in range(3) : { for b in range(1000) : "${a}-${b}" => 1 }]...) }
		resource "pool" "p" {
		  for_each = local.all
		  size     = length([for key, n in local.all : n if false])
		}`, Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, instance := range config.Instances {
		got = append(got, show(instance.Attr("size")))
	}
	refused := config.Instances[0].scope.run.loader.RenewBudget()
	if got[0] != "0" || got[len(got)-1] != "?" || len(refused) != 1 || refused[0].Line != 5 {
		t.Errorf("first %s, last %s, refused at %v", got[0], got[len(got)-1], refused)
	}
}
