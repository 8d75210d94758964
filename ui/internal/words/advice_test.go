package words

import "testing"

func TestAdviceNamesKeysOnlyForTheSelectedPool(t *testing.T) {
	for text, want := range map[string]string{
		"run `poolguard resume a/b/c` or `poolguard abort a/b/c`": "press R or A",
		"It stays frozen until `poolguard thaw a/b/c`.":           "It stays frozen until you press f.",
		"run `poolguard resume a/b/other`":                        "run `poolguard resume a/b/other`",
		"run `poolguard resume a/b/c --accept node-missing`":      "run `poolguard resume a/b/c --accept node-missing`",
		"Add --headroom 2.":                                       "Add a headroom of 2.",
		"raise --min to keep them":                                "raise the minimum to keep them",
	} {
		if got := AdviceFor("a/b/c", text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
