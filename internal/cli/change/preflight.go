package change

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/parallel"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/subject"
)

// verdict is the outcome of the checks of one pool or one control plane.
type verdict struct {
	Ref      string          `json:"ref"`
	Cluster  bool            `json:"cluster"`
	Target   model.Target    `json:"target"`
	OK       bool            `json:"ok"`
	Nothing  string          `json:"nothingToDo,omitempty"`
	Error    string          `json:"error,omitempty"`
	Checks   []model.Check   `json:"checks"`
	Forecast *model.Forecast `json:"forecast,omitempty"`
}

func NewPreflightCommand(s *session.Session) *cobra.Command {
	flags := newChange(s, upgrade.ActionUpgrade)
	verbose := false
	command := &cobra.Command{
		Use:   "preflight [POOL|CLUSTER...] --to VERSION",
		Short: "Run an upgrade's checks, and write nothing",
		Long: "Run an upgrade's checks, and write nothing. A cluster is checked as `upgrade --cluster` would take it:\n" +
			"the control plane, then each pool. With no argument, every cluster that a cloud lists is checked,\n" +
			"and only what needs attention is listed. With only a kubeconfig, the checks that need the cloud say so.",
		Args:              func(*cobra.Command, []string) error { return flags.checkTarget() },
		ValidArgsFunction: s.Complete(session.PoolsFor(upgrade.ActionUpgrade)),
		RunE: s.WithApp(func(ctx context.Context, opened *app.App, words []string, asJSON bool) error {
			if err := s.ReadNamedTerraform(ctx); err != nil {
				return err
			}
			snapshot := opened.List(ctx)
			requests, err := requestsFor(ctx, opened, snapshot, words, flags.request)
			if err != nil {
				return err
			}
			verdicts, exit := checkAll(ctx, opened, requests)
			if err := printVerdicts(s, verdicts, verdictStyle{asJSON: asJSON, fleet: len(words) == 0, verbose: verbose}); err != nil {
				return err
			}
			if len(words) > 0 {
				return exit
			}
			return errors.Join(exit, s.ReportProblems(snapshot))
		}),
	}
	flags.bindTarget(command)
	flags.bindAccept(command)
	flags.bindStrict(command)
	flags.bindHold(command)
	command.Flags().BoolVarP(&verbose, "verbose", "v", false, "for the whole fleet, list every pool and every check")
	return command
}

// requestsFor repeats a request for each pool or cluster that words name or, without any, for every cluster.
func requestsFor(
	ctx context.Context, opened *app.App, snapshot *fleet.Snapshot, words []string, asked upgrade.Request,
) ([]upgrade.Request, error) {
	var requests []upgrade.Request
	inventories := &subject.Inventories{}
	addPool := func(pool model.Pool) {
		requests = append(requests, asked)
		requests[len(requests)-1].Pool = pool
		requests[len(requests)-1].Inventories = inventories
	}
	addCluster := func(cluster *fleet.Cluster) {
		if cluster.Management != "" { // its control plane is not ours to upgrade
			for _, row := range cluster.Rows[:cluster.CloudPools] {
				if row.ReadOnly == "" {
					addPool(row.Pool)
				}
			}
			return
		}
		requests = append(requests, asked)
		requests[len(requests)-1].Cluster = app.ClusterOf(cluster)
	}
	for _, cluster := range snapshot.Clusters {
		if len(words) == 0 && cluster.CloudPools > 0 {
			addCluster(cluster)
		}
	}
	if len(words) == 0 && len(requests) == 0 { // beside a cloud, a context is often a second way into one of its clusters
		for _, cluster := range snapshot.Clusters {
			if cluster.Cloud == kube.Cloud {
				addCluster(cluster)
			}
		}
	}
	for _, word := range words {
		row, exact, poolErr := snapshot.FindPool(word)
		cluster, _, clusterErr := snapshot.FindCluster(word)
		switch {
		case poolErr == nil && clusterErr == nil && !exact:
			return nil, session.UsageErrorf("%q could be pool %s or cluster %s; give the full ref", word, row.Ref, cluster.Ref)
		case poolErr == nil:
			addPool(row.Pool)
		case clusterErr == nil:
			addCluster(cluster)
		case errors.Is(clusterErr, fleet.ErrAmbiguous):
			return nil, clusterErr
		default:
			pool, err := opened.FindPool(ctx, word, app.ToRead) // it looks further, and words the error
			if err != nil {
				return nil, err
			}
			addPool(pool)
		}
	}
	if len(requests) == 0 && !snapshot.Partial() {
		return nil, session.UsageErrorf("no cloud lists a pool to check; `%s doctor` shows the sources", model.Program)
	}
	return requests, nil
}

// checkAll runs the checks side by side, and returns the exit code as an error.
func checkAll(ctx context.Context, opened *app.App, requests []upgrade.Request) (verdicts []verdict, exit error) {
	plans, errs := make([]*upgrade.Plan, len(requests)), make([]error, len(requests))
	_ = parallel.Each(requests, func(i int, request upgrade.Request) error { // errs keeps each error
		plans[i], errs[i] = opened.Preflight(ctx, request)
		return nil
	})
	verdicts, worst := []verdict{}, 0
	for i, plan := range plans {
		if errs[i] != nil {
			verdicts = append(verdicts, verdict{
				Ref: requests[i].Subject().Ref, Cluster: requests[i].Cluster != nil, Error: errs[i].Error(), Checks: []model.Check{},
			})
			if code, _ := session.ExitOf(session.Failure(errs[i]), ""); worst != session.ExitFailed {
				worst = code
			}
			continue
		}
		for _, one := range append([]*upgrade.Plan{plan}, plan.Pools...) {
			verdicts = append(verdicts, verdict{
				Ref: one.Ref, Cluster: one.OfCluster, Target: one.Target, OK: one.Refusal() == nil,
				Nothing: one.Nothing, Checks: append([]model.Check{}, one.Checks...), Forecast: one.Forecast,
			})
		}
		if plan.Refusal() != nil {
			worst = session.ExitFailed
		}
		if worst == 0 && app.IsPartial(plan) {
			worst = session.ExitPartial
		}
	}
	if worst != 0 {
		exit = session.ExitWith(worst, nil)
	}
	return verdicts, exit
}

type verdictStyle struct{ asJSON, fleet, verbose bool }

func printVerdicts(s *session.Session, verdicts []verdict, style verdictStyle) error {
	if style.asJSON {
		return s.PrintJSON(struct {
			Schema  int       `json:"schema"`
			Results []verdict `json:"results"`
		}{session.Schema, verdicts})
	}
	var p session.Page
	if style.fleet {
		writeSummary(&p, verdicts)
	}
	if style.fleet && !style.verbose && len(verdicts) > 0 {
		writeAttention(&p, verdicts)
	} else {
		for _, one := range verdicts {
			writeVerdict(&p, one)
		}
	}
	_, err := fmt.Fprint(s.Out, p.String())
	return err
}
