package model

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestAnUnknownCountIsNeverZero(t *testing.T) {
	var size struct{ Missing, Null, Zero Count }
	if err := json.Unmarshal([]byte(`{"Null": null, "Zero": 0}`), &size); err != nil {
		t.Fatal(err)
	}
	text, _ := json.Marshal(size)
	if want := `{"Missing":null,"Null":null,"Zero":0}`; string(text) != want {
		t.Errorf("got %s, want %s", text, want)
	}
	if size.Null.String() != "?" || size.Null.Below(Known(1)) || Known(-1).Below(size.Null) {
		t.Error("an unknown count must print as ? and compare with nothing")
	}
	for _, bad := range []string{`-1`, `1.5`, `"3"`} {
		if json.Unmarshal([]byte(bad), &size.Zero) == nil {
			t.Errorf("%s was taken for a count", bad)
		}
	}
}

func TestVersionsCompareAcrossVendors(t *testing.T) {
	for _, c := range []struct {
		a, b Version
		want int
	}{
		{"1.9.0", "1.10.0", -1},
		{"1.31", "v1.31.4-eks-2d5f260", 0},
		{"1.31.4-eks-99", "1.31.4-eks-11", 0},
		{"1.31.4-gke.900", "1.31.4-gke.1256000", -1},
		{"1.35.8_1530", "1.35.8_1529_openshift", 1},
		{"1.31.4+k3s1", "1.31.5", -1},
		{"latest", "1.2", -1},
	} {
		if got := c.a.Compare(c.b); got != c.want {
			t.Errorf("%s against %s: got %d, want %d", c.a, c.b, got, c.want)
		}
	}
	if got := Version("v1.31.4-gke.12").Short(); got != "1.31.4" {
		t.Errorf("short form: got %s", got)
	}
	if Version("").Matches("") || Version("1").Valid() || Version("1.29.1").MinorsBehind("1.32") != 3 {
		t.Error("what is no version matches nothing, and 1.29 is three behind 1.32")
	}
}

func TestForeignTextStaysText(t *testing.T) {
	if got, want := Printable("a\x1b[2Jb\u009b\u202ec\r\n\t日本\xff"), "a\ufffd[2Jb\ufffd\ufffdc   日本\ufffd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for text, want := range map[string]string{"eks/prod@eu/web": "eks/prod@eu/web", "a b": "'a b'", "$(x)'": `'$(x)'\'''`, "": "''"} {
		if got := ShellWord(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestNearestLooksAtTails(t *testing.T) {
	refs := []string{"ionos/prod/workers-0", "ionos/prod/ingress", "eks/shop/search"}
	if got := Nearest("Wrokers-0", refs); !slices.Equal(got, refs[:1]) {
		t.Errorf("got %v", got)
	}
	if got := Nearest("database", refs); got != nil {
		t.Errorf("got %v for a word that is near nothing", got)
	}
}

func TestANodeBelongsToItsMachineBeforeItsLabel(t *testing.T) {
	members := MembersOf([]Pool{{Name: "default"}, {Name: "web", Machines: []Machine{{ID: "ABC"}}}})
	if i, ok := members.Of(Node{ProviderID: "cloud://abc", Pool: "default"}); !ok || i != 1 {
		t.Errorf("got pool %d, %t", i, ok)
	}
	if _, ok := members.Of(Node{Pool: "default", Manager: Karpenter}); ok {
		t.Error("a Karpenter node was counted in the cloud's pool of the same name")
	}
}
