package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/kube"
	"github.com/poolguard/poolguard/internal/model"
)

// SilentError means that a source did not answer, so nothing can be said for sure.
type SilentError struct{ message string }

func (e *SilentError) Error() string { return e.message }

// FindPool polls as little as it must to find the pool that word names.
func (a *App) FindPool(ctx context.Context, word string, use Use) (model.Pool, error) {
	row, err := find(ctx, a, word, use, (*fleet.Snapshot).FindPool, func(row *model.Row) string { return row.Ref })
	if err != nil {
		return model.Pool{}, err
	}
	return row.Pool, nil
}

// findRow finds a pool to read. Where there is only one cluster to look in, it reads all of scope at once.
func (a *App) findRow(ctx context.Context, word string, scope fleet.Scope) (*model.Row, error) {
	contexts, isKubeconfig := a.sources[0].Client.(kube.Contexts)
	if len(a.sources) > 1 || !isKubeconfig || len(contexts.Names) > 1 {
		return find(ctx, a, word, ToRead, (*fleet.Snapshot).FindPool, func(row *model.Row) string { return row.Ref })
	}
	snapshot := a.poll(ctx, scope)
	row, _, err := snapshot.FindPool(word)
	if why := firstTrouble(snapshot, ToRead); errors.Is(err, fleet.ErrNoMatch) && why != "" {
		return nil, &SilentError{fmt.Sprintf("cannot find %q, because %s", word, why)}
	}
	return row, err
}

// FindCluster is FindPool for a cluster.
func (a *App) FindCluster(ctx context.Context, word string, use Use) (*fleet.Cluster, error) {
	return find(ctx, a, word, use, (*fleet.Snapshot).FindCluster, func(cluster *fleet.Cluster) string { return cluster.Ref })
}

// List polls the clouds alone, which is enough to name their pools.
func (a *App) List(ctx context.Context) *fleet.Snapshot {
	return a.poll(ctx, fleet.Scope{CloudsOnly: true})
}

// lookup finds a pool or a cluster in a snapshot. exact is false if word is only a tail of its ref.
type lookup[T any] func(snapshot *fleet.Snapshot, word string) (found T, exact bool, err error)

func find[T any](ctx context.Context, a *App, word string, use Use, in lookup[T], ref func(T) string) (T, error) {
	var none T
	// A full ref names its source, so no other can hold the command up. Terraform
	// needs them all, to tell a pool from its namesakes.
	name, _, _ := strings.Cut(word, "/")
	if a.checker == nil && slices.ContainsFunc(a.sources, func(s fleet.Source) bool { return s.Name == name }) {
		found, exact, err := in(a.poll(ctx, fleet.Scope{Source: name, CloudsOnly: true}), word)
		if err == nil && exact {
			return found, nil
		}
	}
	snapshot := a.List(ctx)
	found, exact, err := in(snapshot, word)
	if errors.Is(err, fleet.ErrNoMatch) && firstTrouble(snapshot, ToRead) == "" {
		snapshot = a.Poll(ctx) // it may be a row that only a cluster knows
		found, exact, err = in(snapshot, word)
	}
	if why := firstTrouble(snapshot, ToRead); errors.Is(err, fleet.ErrNoMatch) && why != "" {
		return none, &SilentError{fmt.Sprintf("cannot find %q, because %s", word, why)}
	}
	if err != nil {
		return none, err
	}
	if why := firstTrouble(snapshot, ToWrite); use == ToWrite && !exact && why != "" {
		return none, fmt.Errorf("%q could also mean something that cannot be listed now, since %s\nGive the full ref, %s, or the id",
			word, why, ref(found))
	}
	return found, nil
}

// firstTrouble describes the first source that could not be read, of those that allow the use.
func firstTrouble(snapshot *fleet.Snapshot, use Use) string {
	for _, source := range snapshot.Sources {
		if !source.OK() && (use == ToRead || !source.ReadOnly) {
			return Trouble(source)
		}
	}
	return ""
}

// Trouble says why a source could not be read, and how to log in if that is the reason.
func Trouble(source model.SourceStatus) string {
	text := fmt.Sprintf("source %s did not answer: %s", source.Name, source.Error)
	if source.LoggedOut {
		text = fmt.Sprintf("source %s: the login was refused or is missing: %s", source.Name, source.Error)
	}
	if command := CommandLine(source.LoginCommand); command != "" && !strings.Contains(text, command) {
		return text + "; log in with `" + command + "`"
	}
	if len(source.LoginCommand) == 0 && !strings.Contains(text, source.LoginHint) {
		return text + "; " + source.LoginHint
	}
	return text
}

// CommandLine joins a command's words as a shell would need them.
func CommandLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = model.ShellWord(word)
	}
	return strings.Join(quoted, " ")
}
