package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
)

// Diagnosis is what works for one source and what does not.
type Diagnosis struct {
	Name   string        `json:"name"`
	Cloud  model.Cloud   `json:"cloud"`
	OK     bool          `json:"ok"`
	Checks []model.Check `json:"checks"`
}

// The ids of a Diagnosis's checks.
const (
	checkCredentials   model.CheckID = "credentials"
	checkListing       model.CheckID = "listing"
	checkSizes         model.CheckID = "sizes"
	checkClusterAccess model.CheckID = "cluster-access"
)

// Diagnose polls once and explains the outcome for each source. It also returns
// the Terraform directories that could not be read.
func (a *App) Diagnose(ctx context.Context) ([]Diagnosis, []string) {
	snapshot := a.Poll(ctx)
	diagnoses := make([]Diagnosis, len(snapshot.Sources))
	for i, source := range snapshot.Sources {
		clusters := slices.DeleteFunc(slices.Clone(snapshot.Clusters), func(c *fleet.Cluster) bool { return c.Source != source.Name })
		checks := diagnoseListing(source, clusters)
		if len(clusters) > 0 {
			checks = append(checks, diagnoseSizes(clusters))
			checks = append(checks, diagnoseClusters(clusters)...)
			checks = append(checks, a.diagnoseHandover(ctx, source, clusters)...)
		}
		failed := slices.ContainsFunc(checks, func(c model.Check) bool { return c.Status == model.CheckFailed })
		diagnoses[i] = Diagnosis{Name: source.Name, Cloud: source.Cloud, OK: !failed, Checks: checks}
	}
	return diagnoses, snapshot.TerraformProblems
}

func diagnoseListing(source model.SourceStatus, clusters []*fleet.Cluster) []model.Check {
	pools := 0
	for _, cluster := range clusters {
		pools += len(cluster.Rows)
	}
	credentials := model.Passed(checkCredentials, "accepted")
	listing := model.Passed(checkListing, model.Plural(len(clusters), "cluster")+", "+model.Plural(pools, "pool"))
	switch {
	case source.LoggedOut:
		remedy := source.LoginHint
		if command := CommandLine(source.LoginCommand); command != "" && !strings.Contains(remedy, command) {
			remedy += " Run: " + command
		}
		credentials = model.Failed(checkCredentials, strings.TrimSuffix(source.Error, "; "+source.LoginHint), remedy)
		listing = model.NotChecked(checkListing, "it needs a login")
	case !source.OK():
		const remedy = "Check the source's endpoint, your network, and the permissions in docs/clouds.md."
		listing = model.Failed(checkListing, source.Error, remedy)
		if pools == 0 {
			credentials = model.NotChecked(checkCredentials, "no request got through")
		}
	}
	checks := []model.Check{credentials, listing}
	if len(clusters) == 0 {
		const why = "no cluster was listed"
		checks = append(checks, model.NotChecked(checkSizes, why), model.NotChecked(checkClusterAccess, why))
	}
	return checks
}

func diagnoseSizes(clusters []*fleet.Cluster) model.Check {
	const remedy = "Writes to it are refused until that is fixed; docs/clouds.md lists the permissions."
	known, all := 0, 0
	for _, cluster := range clusters {
		for i, row := range cluster.Rows {
			if row.Karpenter != nil {
				continue // a NodePool has no desired size to know
			}
			_, hasBounds := row.Bounds()
			writable := i < cluster.CloudPools && row.ReadOnly == "" && row.State != model.StateStopped
			if writable && (row.SizeDoubt != "" || !row.Desired.IsKnown() || !hasBounds) {
				return model.Failed(checkSizes, row.Ref+": "+cmp.Or(row.SizeDoubt, "its size or bounds cannot be read"), remedy)
			}
			all++
			if row.Desired.IsKnown() {
				known++
			}
		}
	}
	if known == 0 {
		return model.NotChecked(checkSizes, "neither a cloud nor an autoscaler's status gives a desired size")
	}
	return model.Passed(checkSizes, fmt.Sprintf("the desired size of %d of %s is known", known, model.Plural(all, "pool")))
}

func diagnoseClusters(clusters []*fleet.Cluster) []model.Check {
	const (
		fixContext = "Nothing that this Kubernetes API reports is shown or used until the context is corrected."
		addContext = "Add a kubeconfig context that reaches it, and name that under clusterContexts. " +
			"Without it, ready counts and drain checks are missing."
		grantPods         = "Grant list on pods, to see pending pods and check drains."
		nodePoolsReadOnly = "Its NodePools are read-only until then. A kube source with writable: true can change them."
	)
	var problems []model.Check
	for _, cluster := range clusters {
		switch {
		case cluster.WrongCluster:
			problems = append(problems, model.Failed(checkClusterAccess, cluster.Ref+": "+cluster.Error, fixContext))
		case !cluster.Answered:
			problems = append(problems, model.Failed(checkClusterAccess, cluster.Ref+": "+cluster.Error, addContext))
		case cluster.Unproven != "":
			problems = append(problems, model.Warning(checkClusterAccess, cluster.Ref+": "+cluster.Unproven, nodePoolsReadOnly))
		case cluster.PendingError != "":
			problems = append(problems, model.Warning(checkClusterAccess, cluster.Ref+": "+cluster.PendingError, grantPods))
		}
	}
	if len(problems) > 0 {
		return problems
	}
	return []model.Check{model.Passed(checkClusterAccess, "the Kubernetes API of "+model.Plural(len(clusters), "cluster")+" answers")}
}

func (a *App) diagnoseHandover(ctx context.Context, source model.SourceStatus, clusters []*fleet.Cluster) []model.Check {
	checks := make([]model.Check, len(clusters))
	_ = parallel.Each(clusters, func(i int, cluster *fleet.Cluster) error { // a cluster that fails here has failed above
		if source.ReadOnly || !cluster.Answered {
			return nil
		}
		client, err := a.source(source.Name).Clusters.RecordsClient(ctx, cluster.Cluster)
		if err != nil {
			return err
		}
		missing, err := client.MissingForHandover(ctx)
		if len(missing) > 0 {
			message := cluster.Ref + ": cannot " + strings.Join(missing, ", ") + " in kube-system"
			checks[i] = model.Warning(model.CheckHandover, message, "Grant that, or colleagues can neither see nor resume your runs.")
		}
		return err
	})
	return slices.DeleteFunc(checks, func(c model.Check) bool { return c.ID == "" })
}
