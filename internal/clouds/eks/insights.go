package eks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// insight is one of EKS's verdicts on a cluster's readiness for a version.
type insight struct {
	name, reason string
	status       types.InsightStatusValue
	// describe is the command that shows the details.
	describe string
}

func (r *region) insights(ctx context.Context, cluster model.Cluster, filter *types.InsightsFilter) ([]insight, error) {
	summaries, err := collect(func(token *string) (page[types.InsightSummary], error) {
		input := &sdk.ListInsightsInput{ClusterName: &cluster.Name, Filter: filter, NextToken: token}
		out, err := r.eks.ListInsights(transport.Reading(ctx), input)
		if err != nil {
			return page[types.InsightSummary]{}, err
		}
		return page[types.InsightSummary]{items: out.Insights, next: out.NextToken}, nil
	})
	var all []insight
	for _, summary := range summaries {
		verdict := cmp.Or(summary.InsightStatus, &types.InsightStatus{Status: types.InsightStatusValueUnknown})
		all = append(all, insight{
			name: aws.ToString(summary.Name), reason: aws.ToString(verdict.Reason), status: verdict.Status,
			describe: fmt.Sprintf("`aws eks describe-insight --cluster-name %s --id %s`",
				model.ShellWord(cluster.Name), model.ShellWord(aws.ToString(summary.Id))),
		})
	}
	return all, r.explain("read the upgrade insights", "eks:ListInsights", err)
}

func (r *region) insightChecks(ctx context.Context, cluster model.Cluster, to model.Version) []model.Check {
	filter := &types.InsightsFilter{Categories: []types.Category{types.CategoryUpgradeReadiness}, KubernetesVersions: []string{string(to)}}
	all, err := r.insights(ctx, cluster, filter)
	if err != nil {
		return []model.Check{model.NotChecked(model.CheckRemovedAPIs, err.Error()), model.NotChecked(checkInsights, err.Error())}
	}
	var onAPIs, others []insight
	for _, one := range all {
		if strings.Contains(one.name, "Deprecated APIs") {
			onAPIs = append(onAPIs, one)
		} else {
			others = append(others, one)
		}
	}
	return append(removedAPIs(onAPIs, to), readiness(others, to))
}

// removedAPIs is empty where EKS gives no verdict on this version.
func removedAPIs(insights []insight, to model.Version) (verdict []model.Check) {
	for _, one := range insights {
		switch one.status {
		case types.InsightStatusValueError, types.InsightStatusValueWarning:
			remedy := "move the clients that " + one.describe + " names to current APIs"
			return []model.Check{model.Failed(model.CheckRemovedAPIs, "EKS reports: "+one.reason, remedy)}
		case types.InsightStatusValuePassing:
			verdict = []model.Check{model.Passed(model.CheckRemovedAPIs, "EKS has seen no use of an API that "+string(to)+" removes")}
		}
	}
	return verdict
}

// readiness takes its status from the worst insight, and names all that do not pass.
func readiness(insights []insight, to model.Version) model.Check {
	if len(insights) == 0 {
		return model.NotChecked(checkInsights, "EKS has no insights for "+string(to))
	}
	open := slices.DeleteFunc(insights, func(one insight) bool { return one.status == types.InsightStatusValuePassing })
	if len(open) == 0 {
		return model.Passed(checkInsights, "EKS finds the cluster ready for "+string(to))
	}
	var findings []string
	for _, one := range open {
		findings = append(findings, fmt.Sprintf("%s is %s (%s)", one.name, one.status, one.reason))
	}
	message := "EKS reports: " + strings.Join(findings, "; ")
	if i := slices.IndexFunc(open, func(one insight) bool { return one.status == types.InsightStatusValueError }); i >= 0 {
		return model.Failed(checkInsights, message, "see "+open[i].describe+"; EKS may refuse the upgrade even if this check is accepted")
	}
	if i := slices.IndexFunc(open, func(one insight) bool { return one.status == types.InsightStatusValueWarning }); i >= 0 {
		return model.Warning(checkInsights, message, "see "+open[i].describe)
	}
	return model.NotChecked(checkInsights, message)
}
