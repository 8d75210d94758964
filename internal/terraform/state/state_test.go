package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/terraform/eval"
)

func TestMove(t *testing.T) {
	const stateFormat = `{"version": 4, "resources": [{"module": %q, "type": "t", "name": "a", "instances": [{"index_key": %s}]}]}`
	for _, c := range []struct {
		module, key string
		moves       []eval.Move
		want        string
	}{
		{"", "null", []eval.Move{{From: "t.b", To: "t.c"}, {From: "t.a", To: "t.b"}}, "t.c"},
		{"", `"x.y"`, []eval.Move{{From: "t.a", To: "module.m.t.a"}}, `module.m.t.a["x.y"]`},
		{"", "1", []eval.Move{{From: "t.a[1]", To: `t.a["b"]`}}, `t.a["b"]`},
		{"", "1", []eval.Move{{From: "t.a", To: `t.a["b"]`}}, `t.a[1]`},
		{"module.m", "0", []eval.Move{{From: "module.m", To: "module.n[0]"}}, "module.n[0].t.a[0]"},
		{"module.mm", "0", []eval.Move{{From: "module.m", To: "module.n"}}, "module.mm.t.a[0]"},
	} {
		s, err := Parse("state", fmt.Appendf(nil, stateFormat, c.module, c.key))
		if err != nil {
			t.Fatal(err)
		}
		s.Move(c.moves)
		if s.At(c.want) == nil || s.Resources[0].Address != c.want {
			t.Errorf("%v: at %s, want %s", c.moves, s.Resources[0].Address, c.want)
		}
	}
}

func TestWithoutKeys(t *testing.T) {
	if got := WithoutKeys(`module.m["a.\"]"].t.a[10].node_pool[0]`); got != "module.m.t.a.node_pool" {
		t.Errorf("got %s", got)
	}
}

func TestWrongInputSaysWhatToPass(t *testing.T) {
	state := func(text string) error {
		_, err := Parse("f", []byte(text))
		return err
	}
	plan := func(text string) error {
		_, err := ParsePlan("f", []byte(text))
		return err
	}
	for want, err := range map[string]error{
		"f: is empty":                   state(" \n"),
		"f:2: is cut short":             state("{\n\"password\": hunter2"),
		"f: is not a state of format 4": state(`{"version": 3}`),
		"f: is encrypted":               state(`{"encrypted_data": "x"}`),
		"pass a plan with --plan":       state(`{"format_version": "1.2"}`),
		"f: is a binary plan":           plan("PK\x03\x04"),
		"f: holds no plan":              plan(`{"format_version": "1.0", "values": {}}`),
		"upgrade poolguard":             plan(`{"format_version": "2.0", "planned_values": {}}`),
		"failed part way":               plan(`{"format_version": "1.2", "planned_values": {}, "errored": true}`),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
