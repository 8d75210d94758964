package check

import (
	"path/filepath"
	"testing"

	"github.com/poolguard/poolguard/internal/model"
)

func TestBaselineVersion1(t *testing.T) {
	const sample = "testdata/baseline/v1.json"
	baseline, err := ReadBaseline(sample)
	if err != nil {
		t.Fatal(err)
	}
	listed := model.Finding{
		Root: "stacks/eks", Environment: "prod", Address: "aws_eks_node_group.api", Rule: "count-resets", Severity: model.SeverityWarning,
	}
	worse, elsewhere := listed, listed
	worse.Severity, elsewhere.Environment = model.SeverityError, "dev"
	findings := []model.Finding{worse, elsewhere, listed, listed}
	repository := New(nil).Repository()
	baseline.Mark(Result{Findings: findings}, repository)
	for i, f := range findings {
		if f.Baselined != (i == 2) {
			t.Errorf("finding %d: baselined is %v", i, f.Baselined)
		}
	}

	written := filepath.Join(t.TempDir(), "baseline.json")
	if err := baseline.Updated(Result{Findings: []model.Finding{listed}}, repository).Write(written); err != nil {
		t.Fatal(err)
	}
	if got := readFile(t, written); got != readFile(t, sample) {
		t.Errorf("the format has changed:\n%s", got)
	}
}
