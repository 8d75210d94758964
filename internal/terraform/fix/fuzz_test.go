package fix

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// FuzzFix checks that a file that parses still does after --fix, and that a
// second run changes nothing.
func FuzzFix(f *testing.F) {
	const header = `resource "t" "n" `
	f.Add(header + "{}\n")
	f.Add(header + "{ x = 1 }\n")
	f.Add(header + "{\n  lifecycle { prevent_destroy = true }\n}\n")
	f.Add(header + "{\n  lifecycle { ignore_changes = all }\n}\n")
	f.Add(header + "{\n  lifecycle { ignore_changes = [\"b\", \"x\"] }\n}\n")
	f.Add(header + "{\n  lifecycle {\n    ignore_changes = [ # why\n      x,\n    ]\n  }\n}\n")
	f.Add("\ufeff" + header + "{\r\n\tx = 1\r\n}\r\n")

	parse := func(text string) error {
		_, err := hclfile.ParseNative("main.tf", []byte(strings.TrimPrefix(text, "\ufeff")))
		return err
	}
	f.Fuzz(func(t *testing.T, before string) {
		if !utf8.ValidString(before) || parse(before) != nil {
			return
		}
		after, _ := fixed(t, before)
		if err := parse(after); err != nil {
			t.Fatalf("the result does not parse: %v\n%q", err, after)
		}
		again, patches := fixed(t, after)
		if patches != 0 {
			t.Errorf("a second run changes\n%q\nto\n%q", after, again)
		}
	})
}
