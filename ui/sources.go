package ui

import (
	"strconv"
	"strings"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/model"
)

// sourcesListing shows how each source and its clusters answer.
func sourcesListing(s *scene) listing {
	l := listing{columns: []string{"SOURCE", "CLOUD", "POOLS", "ANSWERED", "STATE"}, empty: "Asking the sources…"}
	pools := map[string]int{}
	for _, cluster := range s.snapshot.Clusters {
		pools[cluster.Source] += len(cluster.Rows)
	}
	for _, source := range s.snapshot.Sources {
		mark, state, answered, count := blank(1), span{"ok", good}, "never", "?"
		switch {
		case source.LoggedOut:
			mark, state = markOf(model.SeverityError), span{"logged out", bad}
		case source.Error != "":
			mark, state = markOf(model.SeverityError), span{"not answering", bad}
		case !source.Polled:
			state = span{"asking…", dim}
		}
		if source.ReadOnly {
			state.text += ", read-only"
		}
		if !source.AnsweredAt.IsZero() {
			answered = model.Age(s.now.Sub(source.AnsweredAt)) + " ago"
		}
		if source.OK() || pools[source.Name] > 0 {
			count = strconv.Itoa(pools[source.Name])
		}
		l.entries = append(l.entries, entry{
			id: source.Name, mark: mark, title: source.Name, source: &source,
			cells:   []span{{source.Name, strong}, {string(source.Cloud), dim}, {count, plain}, {answered, plain}, state},
			explain: func(page *sheet) { s.explainSource(page, source) },
		})
	}
	return l
}

func (s *scene) explainSource(page *sheet, source model.SourceStatus) {
	if source.Error != "" {
		page.wrap(span{source.Error, plain}, span{"✗ ", bad})
		if !strings.Contains(source.Error, source.LoginHint) {
			page.wrap(span{source.LoginHint, plain}, blank(2))
		}
		if len(source.LoginCommand) > 0 {
			page.wrap(span{app.CommandLine(source.LoginCommand), strong}, blank(2), span{bindingOf(logIn).shown, accent}, span{" runs ", dim})
		}
		next := "It is being tried again."
		if source.RetryAt.After(s.now) {
			next = "Next try in " + model.Age(source.RetryAt.Sub(s.now)) + "."
		}
		page.wrap(span{"Its rows stay, marked with their age. " + next, dim}, blank(2))
		page.gap()
	}
	clusters := [][]span{header("CLUSTER", "VERSION", "POOLS", "KUBERNETES API")}
	for _, answered := range []bool{false, true} {
		for _, cluster := range s.snapshot.Clusters {
			if cluster.Source != source.Name || cluster.Answered != answered || len(clusters) > nodesListed {
				continue
			}
			api := span{"answers", good}
			if !answered {
				api = span{joined("no answer", cluster.Error), warn}
			}
			clusters = append(clusters, []span{{cluster.Ref, plain}, {cluster.Version.Short(), plain}, {strconv.Itoa(len(cluster.Rows)), plain}, api})
		}
	}
	if len(clusters) > 1 {
		page.table(clusters)
	}
}
