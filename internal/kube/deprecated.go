package kube

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

var metricLabel = regexp.MustCompile(`(\w+)="([^"]*)"`)

// RemovedAPIs lists the APIs that were used since this API server started and
// that the target version no longer serves.
func (c *Client) RemovedAPIs(ctx context.Context, target model.Version) ([]string, error) {
	metrics, err := c.getRaw(ctx, "/metrics")
	if err != nil {
		return nil, err
	}
	return removedAPIs(string(metrics), target), nil
}

func removedAPIs(metrics string, target model.Version) []string {
	var used []string
	for line := range strings.Lines(metrics) {
		if !strings.HasPrefix(line, "apiserver_requested_deprecated_apis{") || strings.HasSuffix(strings.TrimSpace(line), " 0") {
			continue
		}
		labels := map[string]string{}
		for _, pair := range metricLabel.FindAllStringSubmatch(line, -1) {
			labels[pair[1]] = pair[2]
		}
		if removed := model.Version(labels["removed_release"]); removed.Valid() && removed.Compare(target) <= 0 {
			api := strings.TrimPrefix(labels["group"]+"/"+labels["version"], "/")
			used = append(used, api+" "+labels["resource"]+" (removed in "+string(removed)+")")
		}
	}
	slices.Sort(used)
	return slices.Compact(used)
}
