package hclfile

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func TestALargeHeredocReadsAsHCLReadsIt(t *testing.T) {
	lines := strings.Repeat("    key: value\n\n      100% of $HOME\n", 300)
	ctx := &hcl.EvalContext{Variables: map[string]cty.Value{"n": cty.NumberIntVal(2)}}
	for name, text := range map[string]string{
		"plain":         "a = <<EOT\n" + lines + "EOT\n",
		"indented":      "a = <<-EOT\n" + lines + "  EOT\n",
		"in a call":     "a = [<<-EOT\n" + lines + "  EOT\n, <<EOT\nsmall\nEOT\n]\n",
		"interpolation": "a = <<-EOT\n" + strings.Repeat("  ${n} $${n} %%{n}\n    x\n", 500) + "EOT\n",
		"directive":     "a = <<EOT\n" + lines + "%{ for i in [1, n] }\n" + lines + "${i}\n%{ endfor }\n" + "EOT\n",
		"strip marker":  "a = <<-EOT\n" + lines + "  %{ if n > 1 ~}\n  x\n  %{~ endif }\n" + "EOT\n",
		"CRLF":          strings.ReplaceAll("a = <<-EOT\n"+lines+"EOT\n", "\n", "\r\n"),
		"in a comment":  "/*\nx = <<EOT\n" + lines + "*/\na = <<EOT\ny\nEOT\n",
	} {
		text := []byte(text + "after = 1\n")
		file, diags := hclsyntax.ParseConfig(text, "f", hcl.InitialPos)
		body, err := ParseNative("f", text)
		if err != nil || diags.HasErrors() {
			t.Fatal(name, err, diags)
		}
		reference := file.Body.(*hclsyntax.Body)
		want, _ := reference.Attributes["a"].Expr.Value(ctx)
		got, _ := body.Attributes["a"].Expr.Value(ctx)
		if !got.RawEquals(want) || body.Attributes["after"].NameRange != reference.Attributes["after"].NameRange {
			t.Errorf("%s: got %.200s\nwant %.200s", name, got.GoString(), want.GoString())
		}
	}
}
