package atmos

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzManifest checks that no manifest makes the reader panic or loop.
func FuzzManifest(f *testing.F) {
	f.Add("import: [prod, './*', {path: x}]\ncomponents: {terraform: {a: {metadata: {inherits: [a, b]}}}}")
	f.Add("vars: &v {a: *v}\ncomponents: {terraform: {a: {vars: {<<: [*v], b: {{ .x }} }}}}")
	f.Add("overrides: {vars: !store x}\ncomponents: {terraform: {a: , b: [1]}}")
	dir := f.TempDir()
	if err := os.MkdirAll(filepath.Join(dir, "stacks"), 0o750); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "stacks", "prod.yaml"), nil, 0o600); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, manifest string) {
		project := Read(t.Context(), filepath.Join(dir, "atmos.yaml"), func(path string) ([]byte, error) {
			if IsConfigFile(filepath.Base(path)) {
				return []byte("stacks: {included_paths: ['*']}"), nil
			}
			return []byte(manifest), nil
		})
		for _, instance := range project.Instances {
			object, _ := instance.Vars()
			if value, _ := object.Value(nil); !value.Type().IsObjectType() {
				t.Errorf("the variables of %s are %#v", instance.Name, value)
			}
		}
	})
}
