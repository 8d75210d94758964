package scaling

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/poolguard/poolguard/internal/model"
)

// Setting is one of the controller's settings that the verdicts depend on.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Assumed means that it could not be read.
	Assumed bool `json:"assumed"`
}

// settings are the cluster autoscaler's.
type settings struct {
	config model.AutoscalerConfig
	listed []Setting

	scaleDown, scaleDownUnready                 bool
	threshold, gpuThreshold                     float64
	ignoreDaemonSets, ignoreMirrors             bool
	skipSystem, skipLocalStorage, skipCustom    bool
	unneededTime, systemPodTimeout              time.Duration
	priorityCutoff                              int
	keepsAtThreshold, waitsOutSystem, completes bool
}

// settingsOf assumes the defaults of the cloud, and an autoscaler of the cluster's own version, where config does not tell.
func settingsOf(config model.AutoscalerConfig, clusterVersion model.Version, cloud model.Cloud) settings {
	s := settings{config: config}
	version := config.Version
	if version == "" {
		version = clusterVersion
	}
	s.listed = []Setting{{Name: "version", Value: version.Short(), Assumed: config.Version == ""}}
	isHosted := !config.IsDeployment && (cloud == "gke" || cloud == "aks")
	s.keepsAtThreshold = version.Compare("1.34.1") < 0
	s.waitsOutSystem = version.Compare("1.33") >= 0 || (isHosted && cloud == "gke" && version.Compare("1.32.4-gke.1236000") >= 0)
	s.completes = version.Compare("1.36") >= 0

	parseFloat := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	s.scaleDown = read(&s, "scale-down-enabled", "true", strconv.ParseBool)
	s.scaleDownUnready = read(&s, "scale-down-unready-enabled", "true", strconv.ParseBool)
	s.threshold = read(&s, "scale-down-utilization-threshold", "0.5", parseFloat)
	s.gpuThreshold = read(&s, "scale-down-gpu-utilization-threshold", "0.5", parseFloat)
	s.unneededTime = read(&s, "scale-down-unneeded-time", "10m", time.ParseDuration)
	s.ignoreDaemonSets = read(&s, "ignore-daemonsets-utilization", "false", strconv.ParseBool)
	s.ignoreMirrors = read(&s, "ignore-mirror-pods-utilization", "false", strconv.ParseBool)
	s.skipSystem = read(&s, "skip-nodes-with-system-pods", "true", strconv.ParseBool)
	s.skipLocalStorage = read(&s, "skip-nodes-with-local-storage", strconv.FormatBool(!isHosted), strconv.ParseBool)
	s.skipCustom = read(&s, "skip-nodes-with-custom-controller-pods", "true", strconv.ParseBool)
	s.priorityCutoff = read(&s, "expendable-pods-priority-cutoff", "-10", strconv.Atoi)
	if s.waitsOutSystem {
		const flag = "blocking-system-pod-distruption-timeout" // the autoscaler spells it so
		s.systemPodTimeout = read(&s, flag, "1h", time.ParseDuration)
	}
	return s
}

// read returns a flag's value. The default is a fact only where the whole command line is known and lacks the flag.
func read[T any](s *settings, flag, fallback string, parse func(string) (T, error)) T {
	text, isSet := s.config.Flags[flag]
	value, err := parse(text)
	if err == nil {
		s.listed = append(s.listed, Setting{Name: flag, Value: text})
		return value
	}
	s.listed = append(s.listed, Setting{Name: flag, Value: fallback, Assumed: isSet || !s.config.IsDeployment})
	value, _ = parse(fallback) // it is our own
	return value
}

// Assumptions words the settings that could not be read, or returns "".
func (x Explanation) Assumptions() string {
	var assumed []string
	for _, setting := range x.Settings {
		if setting.Assumed {
			assumed = append(assumed, fmt.Sprintf("%s=%s", setting.Name, setting.Value))
		}
	}
	return strings.Join(assumed, ", ")
}
