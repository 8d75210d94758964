package session

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// completionTimeout keeps a silent source from freezing the shell.
const completionTimeout = 3 * time.Second

// Completer returns the words that a flag or an argument can take.
type Completer func(ctx context.Context, opened *app.App, args []string) []string

// Complete offers each word, or its longest tail, that begins with what was typed.
func (s *Session) Complete(words Completer) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		loaded, err := s.LoadConfig()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		loaded.ReadOnly, loaded.Terraform = true, nil
		opened, err := s.OpenConfig(loaded)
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

func CompleteFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that does not exist
}

func FixedWords(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// AppliesTo reports whether an action can be used on a pool or a cluster with this open run, which may be nil.
func AppliesTo(action upgrade.Action, run *model.RunSummary) bool {
	switch action {
	case upgrade.ActionResume:
		return run != nil && run.Phase != model.PhaseFrozen
	case upgrade.ActionThaw:
		return run != nil && run.Target.IsZero() && run.Purpose == ""
	case upgrade.ActionAbort:
		return run != nil
	}
	return true
}

// pollFor reads the clusters too if the action depends on their records.
func pollFor(ctx context.Context, opened *app.App, action upgrade.Action) *fleet.Snapshot {
	if AppliesTo(action, nil) {
		return opened.List(ctx)
	}
	return opened.Poll(ctx)
}

func PoolsFor(action upgrade.Action) Completer {
	return func(ctx context.Context, opened *app.App, _ []string) (refs []string) {
		for _, row := range pollFor(ctx, opened, action).Rows {
			if AppliesTo(action, row.Run) {
				refs = append(refs, row.Ref)
			}
		}
		return refs
	}
}

// OnePoolFor is PoolsFor for a command that takes a single pool.
func OnePoolFor(action upgrade.Action) Completer {
	return func(ctx context.Context, opened *app.App, args []string) []string {
		if len(args) > 0 {
			return nil
		}
		return PoolsFor(action)(ctx, opened, args)
	}
}

func ClustersFor(action upgrade.Action) Completer {
	return func(ctx context.Context, opened *app.App, _ []string) (refs []string) {
		for _, cluster := range pollFor(ctx, opened, action).Clusters {
			if cluster.CloudPools > 0 && AppliesTo(action, cluster.Run) {
				refs = append(refs, cluster.Ref)
			}
		}
		return refs
	}
}

func (s *Session) completeContexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	contexts := slices.DeleteFunc(kube.NewKubeconfig(s.Kubeconfig, "").Contexts(), func(name string) bool {
		return !strings.HasPrefix(name, typed) || model.ShellWord(name) != name
	})
	return contexts, cobra.ShellCompDirectiveNoFileComp
}

func completeFormats(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	formats := []string{"text", "json"}
	if command.Name() == "check" {
		formats = append(formats, "sarif", "github")
	}
	if command.Name() == "report" {
		formats = append(formats, "markdown")
	}
	return formats, cobra.ShellCompDirectiveNoFileComp
}

// Nodes offers the names of all nodes.
func Nodes(ctx context.Context, opened *app.App, _ []string) (names []string) {
	for _, row := range opened.Poll(ctx).Rows {
		for _, node := range row.Nodes {
			names = append(names, node.Name)
		}
	}
	return names
}
