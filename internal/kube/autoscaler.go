package kube

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/textfile"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	autoscalerConfigMap  = "cluster-autoscaler-status"
	autoscalerUpdatedKey = "cluster-autoscaler.kubernetes.io/last-updated"
	autoscalerTimeLayout = "2006-01-02 15:04:05.999999999 -0700 MST"
	autoscalerTextHeader = "Cluster-autoscaler status at "
)

// Autoscaler returns the cluster autoscaler's status, or nil if it publishes
// none, which does not mean that there is no autoscaler.
func (c *Client) Autoscaler(ctx context.Context) (*model.AutoscalerStatus, error) {
	namespace, name := c.autoscalerConfigMap()
	found, err := getObject(ctx, c, callTimeout, "reading ConfigMap "+name, name, c.core.ConfigMaps(namespace).Get)
	if transport.ClassOf(err) == transport.NotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	status := parseAutoscalerStatus(found.Data["status"])
	if updated := autoscalerTime(found.Annotations[autoscalerUpdatedKey]); !updated.IsZero() {
		status.Updated = updated
	}
	return &status, nil
}

func (c *Client) autoscalerConfigMap() (namespace, name string) {
	namespace, name, _ = strings.Cut(cmp.Or(c.autoscalerStatus, Namespace+"/"+autoscalerConfigMap), "/")
	return namespace, name
}

// parseAutoscalerStatus reads the text form (up to 1.29) or the YAML form.
func parseAutoscalerStatus(status string) model.AutoscalerStatus {
	if decoded, err := textfile.Decode([]byte(status)); err == nil {
		status = string(decoded)
	}
	if text, isText := strings.CutPrefix(strings.TrimSpace(status), autoscalerTextHeader); isText {
		return parseAutoscalerText(text)
	}
	return parseAutoscalerYAML(status)
}

func autoscalerTime(text string) time.Time {
	text, _, _ = strings.Cut(text, " m=")
	at, _ := time.Parse(autoscalerTimeLayout, strings.TrimSpace(text))
	return at
}

var (
	autoscalerFigure = regexp.MustCompile(`\b(cloudProviderTarget|minSize|maxSize|longUnregistered)=(\d{1,9})\b`)
	clusterUnhealthy = regexp.MustCompile(`Health:\s+Unhealthy\b`)
)

func parseAutoscalerText(text string) model.AutoscalerStatus {
	header, body, _ := strings.Cut(text, "\n")
	status := model.AutoscalerStatus{Updated: autoscalerTime(strings.TrimSuffix(strings.TrimSpace(header), ":"))}
	if !strings.Contains(body, "Cluster-wide:") {
		status.Message = strings.TrimSpace(body)
	}
	clusterWide, groups, _ := strings.Cut(body, "NodeGroups:")
	status.Halted = clusterUnhealthy.MatchString(clusterWide)
	for line := range strings.Lines(groups) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value = strings.TrimSpace(value)
		if key == "Name" {
			status.Groups = append(status.Groups, model.AutoscalerGroup{Name: value})
		}
		if len(status.Groups) == 0 {
			continue
		}
		group := &status.Groups[len(status.Groups)-1]
		word, _, _ := strings.Cut(value, " ")
		switch key {
		case "Health":
			group.Health = word
			figures := map[string]model.Count{}
			for _, pair := range autoscalerFigure.FindAllStringSubmatch(value, -1) {
				n, _ := strconv.Atoi(pair[2])
				figures[pair[1]] = model.Known(n)
			}
			group.Target = figures["cloudProviderTarget"]
			group.Min = figures["minSize"]
			group.Max = figures["maxSize"]
			group.Unregistered = figures["longUnregistered"].Or(0)
		case "ScaleUp":
			group.ScaleUp = word
		case "ScaleDown":
			group.ScaleDown = word
		}
	}
	return status
}

func parseAutoscalerYAML(text string) model.AutoscalerStatus {
	var wire struct {
		Time        string
		Message     string
		ClusterWide struct {
			Health struct{ Status string }
		} `yaml:"clusterWide"`
		NodeGroups []struct {
			Name   string
			Health struct {
				Status string
				Target *uint32 `yaml:"cloudProviderTarget"`
				Min    *uint32 `yaml:"minSize"`
				Max    *uint32 `yaml:"maxSize"`
				Nodes  struct {
					Unregistered uint32 `yaml:"longUnregistered"`
				} `yaml:"nodeCounts"`
			}
			ScaleUp struct {
				Status  string
				Backoff struct {
					Code    string `yaml:"errorCode"`
					Message string `yaml:"errorMessage"`
				} `yaml:"backoffInfo"`
			} `yaml:"scaleUp"`
			ScaleDown struct{ Status string } `yaml:"scaleDown"`
		} `yaml:"nodeGroups"`
	}
	if err := yaml.Unmarshal([]byte(text), &wire); err != nil {
		return model.AutoscalerStatus{Message: "the status is in neither of the known formats"}
	}
	status := model.AutoscalerStatus{Updated: autoscalerTime(wire.Time), Message: wire.Message}
	status.Halted = wire.ClusterWide.Health.Status == "Unhealthy"
	for _, group := range wire.NodeGroups {
		status.Groups = append(status.Groups, model.AutoscalerGroup{
			Name:   group.Name,
			Target: countOf(group.Health.Target), Min: countOf(group.Health.Min), Max: countOf(group.Health.Max),
			Health: group.Health.Status, ScaleUp: group.ScaleUp.Status, ScaleDown: group.ScaleDown.Status,
			Unregistered: int(group.Health.Nodes.Unregistered),
			Backoff:      strings.TrimSpace(group.ScaleUp.Backoff.Code + " " + group.ScaleUp.Backoff.Message),
		})
	}
	return status
}

func countOf(n *uint32) model.Count {
	if n == nil {
		return model.Count{}
	}
	return model.Known(int(*n))
}
