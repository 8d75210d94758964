package sequence_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/upgrade/sequence"
)

func member(name string, role sequence.Role, version model.Version) sequence.Member {
	return sequence.Member{Subject: model.Pool{Ref: name}, Role: role, Version: version}
}

func describe(steps []sequence.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, fmt.Sprint(step.Kind, " ", step.Subject.Ref, " ", step.Target))
	}
	return lines
}

func trailingCluster() sequence.Cluster {
	spared := member("spared", sequence.NodePool, "1.32.1")
	spared.Spared = true
	return sequence.Cluster{ControlPlane: model.Pool{Ref: "prod"}, Version: "1.32.4", Members: []sequence.Member{
		member("auto", sequence.WatchedNodePool, "1.32.4"), member("empty", sequence.NodePool, ""), spared,
		member("web", sequence.Pool, "1.31.2"),
	}}
}

func TestForesee(t *testing.T) {
	for name, test := range map[string]struct {
		goal sequence.Goal
		want []string
	}{
		"pools alone": {sequence.Goal{Target: model.Target{Version: "1.32"}}, []string{"upgrade-pool web 1.32"}},
		"the control plane first": {sequence.Goal{Target: model.Target{Version: "1.33.2"}, ControlPlane: true}, []string{
			"pause-nodepool empty 1.33.2", "pause-nodepool spared 1.33.2", "upgrade-control-plane prod 1.33.2",
			"upgrade-pool web 1.33.2", "release-nodepool empty 1.33", "watch-nodepool auto 1.33",
		}},
		"level first, twice": {sequence.Goal{Target: model.Target{Version: "1.34"}, ControlPlane: true, LevelFirst: true}, []string{
			"upgrade-pool web 1.32",
			"pause-nodepool empty 1.33", "pause-nodepool spared 1.33", "upgrade-control-plane prod 1.33",
			"upgrade-pool web 1.33", "release-nodepool empty 1.33", "watch-nodepool auto 1.33",
			"pause-nodepool empty 1.34", "pause-nodepool spared 1.34", "upgrade-control-plane prod 1.34",
			"upgrade-pool web 1.34", "release-nodepool empty 1.34", "watch-nodepool auto 1.34",
		}},
	} {
		foreseen, _ := sequence.Foresee(test.goal, trailingCluster())
		if diff := cmp.Diff(test.want, describe(foreseen)); diff != "" {
			t.Errorf("%s: -want +foreseen:\n%s", name, diff)
		}
		cluster := trailingCluster()
		var taken []sequence.Step
		err := sequence.Runner{
			Goal: test.goal,
			Read: func(context.Context) (sequence.Cluster, error) { return cluster, nil },
			Execute: func(_ context.Context, step sequence.Step) error {
				taken, cluster = append(taken, step), cluster.After(step)
				return nil
			},
		}.Run(t.Context())
		if diff := cmp.Diff(test.want, describe(taken)); diff != "" || err != nil {
			t.Errorf("%s: -want +taken (%v):\n%s", name, err, diff)
		}
	}
}

func TestARunEndsIfTheControlPlaneNeverMoves(t *testing.T) {
	err := sequence.Runner{
		Goal:    sequence.Goal{Target: model.Target{Version: "1.33"}, ControlPlane: true},
		Read:    func(context.Context) (sequence.Cluster, error) { return trailingCluster(), nil },
		Execute: func(context.Context, sequence.Step) error { return nil },
	}.Run(t.Context())
	if err == nil || !strings.Contains(err.Error(), "has not reached 1.33") {
		t.Errorf("got %v", err)
	}
}

func TestRetryLimits(t *testing.T) {
	const outage, settling, refusal = sequence.Outage, sequence.Settling, sequence.Refusal
	for name, test := range map[string]struct {
		causes   []sequence.Cause
		attempts int
	}{
		"a final error":               {[]sequence.Cause{sequence.Final, outage}, 1},
		"an outage has no limit here": {slices.Repeat([]sequence.Cause{outage}, 50), 51},
		"refusals count in a row":     {[]sequence.Cause{refusal, outage, refusal, refusal, refusal}, 4},
		"an outage is no settling":    {[]sequence.Cause{settling, outage, outage, outage, settling, settling, settling, settling}, 7},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			policy := sequence.RetryPolicy{
				Pause: time.Minute, CauseOf: func(error) sequence.Cause { return test.causes[attempts-1] },
				Limits:  map[sequence.Cause]sequence.Limit{refusal: {Attempts: 2}, settling: {Time: 2 * time.Minute}},
				Waiting: func(context.Context, error) error { return nil },
			}
			err := policy.Do(t.Context(), func() error {
				attempts++
				if attempts > len(test.causes) {
					return nil
				}
				return errors.New("no")
			})
			if attempts != test.attempts || (err == nil) != (attempts > len(test.causes)) {
				t.Errorf("%s: %d attempts ended in %v, want %d", name, attempts, err, test.attempts)
			}
		})
	}
}
