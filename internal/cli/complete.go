package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
	"github.com/poolguard/poolguard/internal/upgrade/preflight"
)

// completionTimeout keeps a silent source from freezing the shell.
const completionTimeout = 3 * time.Second

// completer returns the words that a flag or an argument can take.
type completer func(ctx context.Context, opened *app.App, args []string) []string

// complete offers each word, or its longest tail, that begins with what was typed.
func (s *session) complete(words completer) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		loaded, err := s.config()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		loaded.ReadOnly, loaded.Terraform = true, nil
		opened, err := s.openConfig(loaded)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()
		return completions(words(ctx, opened, args), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// completions filters words by their start. Some shells evaluate what they are offered, so only plain words are.
func completions(words []string, typed string) []string {
	var offered []string
	for _, word := range words {
		for found := true; found; _, word, found = strings.Cut(word, "/") {
			if strings.HasPrefix(word, typed) && model.ShellWord(word) == word {
				offered = append(offered, word)
				break
			}
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that does not exist
}

func fixedWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// appliesTo reports whether an action can be used on a pool or a cluster with this open run, which may be nil.
func appliesTo(action upgrade.Action, run *model.RunSummary) bool {
	switch action {
	case upgrade.ActionResume:
		return run != nil && run.Phase != model.PhaseFrozen
	case upgrade.ActionThaw:
		return run != nil && run.Target.IsZero()
	case upgrade.ActionAbort:
		return run != nil
	}
	return true
}

// pollFor reads the clusters too if the action depends on their records.
func pollFor(ctx context.Context, opened *app.App, action upgrade.Action) *fleet.Snapshot {
	if appliesTo(action, nil) {
		return opened.List(ctx)
	}
	return opened.Poll(ctx)
}

func poolsFor(action upgrade.Action) completer {
	return func(ctx context.Context, opened *app.App, _ []string) (refs []string) {
		for _, row := range pollFor(ctx, opened, action).Rows {
			if appliesTo(action, row.Run) {
				refs = append(refs, row.Ref)
			}
		}
		return refs
	}
}

// onePoolFor is poolsFor for a command that takes a single pool.
func onePoolFor(action upgrade.Action) completer {
	return func(ctx context.Context, opened *app.App, args []string) []string {
		if len(args) > 0 {
			return nil
		}
		return poolsFor(action)(ctx, opened, args)
	}
}

func clustersFor(action upgrade.Action) completer {
	return func(ctx context.Context, opened *app.App, _ []string) (refs []string) {
		for _, cluster := range pollFor(ctx, opened, action).Clusters {
			if cluster.CloudPools > 0 && appliesTo(action, cluster.Run) {
				refs = append(refs, cluster.Ref)
			}
		}
		return refs
	}
}

// targetsOf reads what the pool or the cluster on the command line can be upgraded to.
func (c *change) targetsOf(
	ctx context.Context, opened *app.App, args []string,
) (pool model.Pool, targets clouds.UpgradeTargets, ofCluster bool) {
	snapshot, word := opened.List(ctx), cmp.Or(c.cluster, cmp.Or(args...))
	if row, _, err := snapshot.FindPool(word); err == nil && c.cluster == "" {
		pool, targets, _ = opened.UpgradeTargets(ctx, row.Pool) // after an error, nothing is offered
		return pool, targets, false
	}
	if cluster, _, err := snapshot.FindCluster(word); err == nil && cluster.CloudPools > 0 {
		pool, targets, _ = opened.UpgradeTargets(ctx, cluster.Rows[0].Pool)
	}
	return pool, targets, true
}

func (c *change) versions(ctx context.Context, opened *app.App, args []string) (words []string) {
	pool, targets, ofCluster := c.targetsOf(ctx, opened, args)
	versions := append(targets.ControlPlane, pool.Cluster.Version)
	if !ofCluster {
		ahead := func(v model.Version) bool { return preflight.Ahead(v, pool.Cluster.Version, opened.Capabilities(pool)) }
		versions = slices.DeleteFunc(targets.Pool, ahead)
	}
	for _, version := range versions {
		words = append(words, string(version))
	}
	return words
}

func (c *change) images(ctx context.Context, opened *app.App, args []string) []string {
	pool, targets, ofCluster := c.targetsOf(ctx, opened, args)
	if pool.ID == "" {
		return []string{model.LatestImage}
	}
	if ofCluster || !opened.Capabilities(pool).Images {
		return nil
	}
	return []string{model.LatestImage, targets.Image}
}

func (s *session) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	contexts := slices.DeleteFunc(kube.NewKubeconfig(s.kubeconfig, "").Contexts(), func(name string) bool {
		return !strings.HasPrefix(name, typed) || model.ShellWord(name) != name
	})
	return contexts, cobra.ShellCompDirectiveNoFileComp
}

func completeFormats(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	formats := []string{"text", "json"}
	if command.Name() == "check" {
		formats = append(formats, "sarif", "github")
	}
	return formats, cobra.ShellCompDirectiveNoFileComp
}
