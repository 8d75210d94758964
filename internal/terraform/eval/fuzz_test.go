package eval

import "testing"

const fuzzChildModule = `
variable "n" { default = 1 }
output "n" { value = var.n }
resource "pool" "p" { size = var.n }
`

// FuzzEvaluate checks that no configuration makes the evaluator panic.
func FuzzEvaluate(f *testing.F) {
	f.Add(`resource "pool" "p" { size = try(max(1, "2"), file("n.txt"), 3) }`, false)
	f.Add(`variable "pools" {
	  type    = map(object({ size = optional(number, 3) }))
	  default = { a = {} }
	}
	resource "pool" "p" {
	  for_each = var.pools
	  size     = each.value.size > 1 ? length([for n in range(3) : n]) : local.loop
	  dynamic "scaling" {
	    for_each = [1, 2]
	    content { size = scaling.value }
	  }
	  lifecycle { ignore_changes = [scaling[0].size] }
	}
	locals { loop = local.loop }`, false)
	f.Add(`module "m" {
	  source = "child"
	  count  = 2
	  n      = count.index
	}
	# poolguard:ignore count-resets on purpose
	resource "pool" "p" { size = module.m[1].n }`, false)
	f.Add(`variable "on" {}
	locals { all = { for p in [{ name = "a", max = 2 }] : p.name => merge({ min = 1 }, p) } }
	resource "pool" "p" {
	  for_each = local.all
	  size     = !var.on == true ? lookup(each.value, "max", 1) : null
	  name     = format("%4s", indent(2, join("-", distinct([each.key, terraform.workspace]))))
	  lifecycle { enabled = true }
	}`, false)
	f.Add(`{"resource": {"pool": {"p": {"count": 2, "size": "${count.index}", "scaling": [{"size": 1}]}}}}`, true)

	emptyDir := f.TempDir()
	// The zero Sandbox keeps file() from reading anything.
	options := Options{
		Wanted:      func(string, func(string) bool) bool { return true },
		ClusterName: clusterName,
		StandIn:     func(_, _ string) (string, []byte) { return "child.tf", []byte(fuzzChildModule) },
	}
	f.Fuzz(func(t *testing.T, text string, asJSON bool) {
		name := "main.tf"
		if asJSON {
			name += ".json"
		}
		loader := NewLoader(nil)
		module := newModule(emptyDir)
		// A stand-in calls only other stand-ins, so no module source leads to the disk.
		module.standIn = true
		if err := loader.addFile(module, name, []byte(text), false); err != nil {
			return
		}
		config, err := loader.Evaluate(t.Context(), module, options)
		if err != nil {
			return
		}
		for _, instance := range config.Instances {
			instance.Lifecycle()
			instance.Provider()
			instance.PresentWhen("scaling")
			instance.Silences(instance.Block)
			readArguments(instance.Block)
		}
	})
}

// readArguments forces evaluation, which is otherwise lazy.
func readArguments(block Block) {
	if block.syntax == nil {
		return
	}
	for name := range block.syntax.Body.Attributes {
		block.Attr(name).Strings()
		block.Where(name)
		block.TrueWhen(name)
		block.NullWhen(name)
	}
	kinds := map[string]bool{}
	for _, nested := range block.syntax.Body.Blocks {
		kinds[generatedType(nested)] = true
	}
	// A dynamic block without a label generates no type that a caller could ask for.
	delete(kinds, "dynamic")
	for kind := range kinds {
		children, _ := block.Blocks(kind)
		for _, child := range children {
			readArguments(child)
		}
	}
}
