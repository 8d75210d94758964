package estate

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// environmentsOf writes files given as PATH or PATH:VARIABLE, and lists the first one's environments.
func environmentsOf(t *testing.T, files, named string) string {
	t.Chdir(t.TempDir())
	var archive txtar.Archive
	for file := range strings.FieldsSeq(files) {
		name, variable, _ := strings.Cut(file, ":")
		text := cmp.Or(variable, "n") + " = 1"
		switch {
		case strings.HasSuffix(name, "variables.tf"):
			text = `variable "n" {}`
		case strings.HasSuffix(name, ".tf"):
			text = `resource "a" "b" {}`
		case strings.HasSuffix(name, ".json"):
			text = `{"n": 1}`
		}
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(text)})
	}
	if err := txtar.Write(&archive, "."); err != nil {
		t.Fatal(err)
	}
	tree, err := Search(t.Context(), named, Exclusions{})
	if err != nil {
		t.Fatal(err)
	}
	declares := func(name string) bool { return name != "bucket" }
	var all []string
	for _, e := range FindVarFiles(t.Context(), tree, Exclusions{}).Environments(filepath.Dir(archive.Files[0].Name), declares) {
		all = append(all, e.Name+"="+filepath.ToSlash(strings.Join(e.Files, "+")))
	}
	return strings.Join(all, " ")
}

func TestEnvironments(t *testing.T) {
	for name, c := range map[string]struct{ files, want string }{
		"in the root": {
			"main.tf prod.tfvars dev.tfvars.json terraform.tfvars backend.tfvars:bucket example.tfvars",
			"dev=dev.tfvars.json prod=prod.tfvars",
		},
		"under it, with a common file": {
			"r/main.tf r/projects/a.tfvars r/projects/b.tfvars r/common.tfvars r/tests/x.tfvars r/child/main.tf r/child/c.tfvars",
			"a=r/common.tfvars+r/projects/a.tfvars b=r/common.tfvars+r/projects/b.tfvars",
		},
		"a directory for each": {
			"main.tf env/dev/terraform.tfvars env/prod/net.tfvars:cidr env/prod/nodes.tfvars",
			"dev=env/dev/terraform.tfvars prod=env/prod/net.tfvars+env/prod/nodes.tfvars",
		},
		"regions of one stage": {
			"main.tf env/prod/eu.tfvars env/prod/us.tfvars env/dev.tfvars env/dev.secrets.tfvars:key",
			"dev=env/dev.secrets.tfvars+env/dev.tfvars prod/eu=env/prod/eu.tfvars prod/us=env/prod/us.tfvars",
		},
		"beside it": {
			"app/src/main.tf app/vars/prod.tfvars other/src/main.tf other/vars/dev.tfvars",
			"prod=app/vars/prod.tfvars",
		},
		"a parallel tree": {
			"components/aks/main.tf components/net/main.tf environments/aks/prod.tfvars environments/net/dev.tfvars",
			"prod=environments/aks/prod.tfvars",
		},
		"named after it": {
			"stacks/eks/main.tf vars/variables.tf vars/prod/eks.tfvars vars/prod/common.tfvars vars/dev/common.tfvars",
			"prod=vars/prod/common.tfvars+vars/prod/eks.tfvars",
		},
		"namesakes": {
			"aws/k8s/main.tf gcp/k8s/main.tf vars/aws/k8s/prod.tfvars vars/gcp/k8s/dev.tfvars",
			"prod=vars/aws/k8s/prod.tfvars",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := filepath.Dir(strings.Fields(c.files)[0])
			for _, named := range []string{".", root} {
				if got := environmentsOf(t, c.files, named); got != c.want {
					t.Errorf("from %s:\ngot  %s\nwant %s", named, got, c.want)
				}
			}
		})
	}
}
