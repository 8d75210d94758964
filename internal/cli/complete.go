package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
)

// completionTimeout keeps a silent source from freezing the shell.
const completionTimeout = 3 * time.Second

func (s *session) completePool(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return s.completePools(command, args, typed)
}

func (s *session) completePools(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var refs []string
	for _, row := range s.listForCompletion(command).Rows {
		refs = append(refs, row.Ref)
	}
	return completions(refs, typed), cobra.ShellCompDirectiveNoFileComp
}

func (s *session) completeClusters(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var refs []string
	for _, cluster := range s.listForCompletion(command).Clusters {
		if cluster.CloudPools > 0 {
			refs = append(refs, cluster.Ref)
		}
	}
	return completions(refs, typed), cobra.ShellCompDirectiveNoFileComp
}

func (s *session) listForCompletion(command *cobra.Command) *fleet.Snapshot {
	s.readOnly = true
	opened, err := s.open()
	if err != nil {
		return &fleet.Snapshot{}
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
	defer cancel()
	return opened.List(ctx)
}

// completions returns each ref, or its longest tail, that begins with typed.
// Some shells evaluate what they are offered, so only plain words are.
func completions(refs []string, typed string) []string {
	var offered []string
	for _, ref := range refs {
		for found := true; found; _, ref, found = strings.Cut(ref, "/") {
			if strings.HasPrefix(ref, typed) && model.ShellWord(ref) == ref {
				offered = append(offered, ref)
				break
			}
		}
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}
