package check

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/poolguard/poolguard/internal/config"
)

func TestARootIsReadOnceForEachEnvironment(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"a", "b", "modules/unused"} {
		writeFile(t, dir+"/main.tf", `resource "aws_eks_node_group" "workers" {}`)
	}
	checker := New([]config.Terraform{{Dir: "a"}, {Dir: "."}, {Dir: "./b/"}, {Dir: "."}, {Dir: "a", Workspace: "prod"}})
	checker.Load(t.Context())
	var roots []string
	for _, examined := range checker.Judge(Fleet{}).Examined {
		roots = append(roots, examined.Root)
	}
	if want := []string{"a", "b", filepath.Join("modules", "unused"), "a"}; !slices.Equal(roots, want) {
		t.Errorf("pools are from %v, want %v", roots, want)
	}
}
