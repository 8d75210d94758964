package app_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/record/store"
	"github.com/poolguard/poolguard/internal/upgrade"
)

// open returns an App on the bench's cloud, and the bench's pool as that App names it.
func open(b *cloudtest.Bench, settings config.Config) (*app.App, model.Pool) {
	settings.Refresh = config.Duration(2 * time.Second)
	opened, err := app.Open(settings, app.Options{Env: &b.Env, StateDir: b.T.TempDir(), Kubeconfig: os.DevNull})
	b.Must(err)
	pool, err := opened.FindPool(b.T.Context(), b.Pool.Name, app.ToRead)
	b.Must(err)
	return opened, pool
}

func TestAReadOnlySourcePlansOnlyDryRuns(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		source := b.Source
		source.ReadOnly = true
		opened, pool := open(b, config.Config{Sources: []config.Source{source}})
		request := upgrade.Request{Action: upgrade.ActionFreeze, Pool: pool}
		if _, err := opened.Plan(b.T.Context(), request); err == nil || !strings.Contains(err.Error(), "remove readOnly") {
			b.T.Errorf("a freeze got %v", err)
		}
		request.DryRun = true
		if plan, err := opened.Plan(b.T.Context(), request); err != nil || len(plan.Writes) != 1 {
			b.T.Errorf("a dry run got %v, %v", plan, err)
		}
	})
}

func TestAShortRefIsNotWrittenWhileASourceIsSilent(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		loggedOut := b.Source
		loggedOut.Name, loggedOut.TokenEnv = "other", "NOT_SET"
		opened, pool := open(b, config.Config{Sources: []config.Source{b.Source, loggedOut}})
		if _, err := opened.FindPool(b.T.Context(), pool.Name, app.ToWrite); err == nil || !strings.Contains(err.Error(), pool.Ref) {
			b.T.Errorf("the name alone got %v", err)
		}
		if _, err := opened.FindPool(b.T.Context(), pool.Ref, app.ToWrite); err != nil {
			b.T.Errorf("the full ref got %v", err)
		}
	})
}

func TestAnAbortSupersedesTheRunThatItInterrupted(t *testing.T) {
	cloudtest.Run(t, "gke", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		opened, pool := open(b, config.Config{Sources: []config.Source{b.Source}})
		ctx, stop := context.WithCancel(b.T.Context())
		served := make(chan []app.Run)
		go func() { served <- opened.Serve(ctx, func(app.Update) {}, func(err error) { b.T.Error(err) }) }()
		start := func(request upgrade.Request) app.Run {
			plan, err := opened.Plan(ctx, request)
			b.Must(err)
			return opened.Start(ctx, plan, upgrade.Approval{})
		}
		before := b.World.Snapshot(b.Pool).Bounds
		first := start(upgrade.Request{Action: upgrade.ActionUpgrade, Pool: pool, Target: model.Target{Version: b.To}})
		b.Eventually("the pool is frozen", func() bool { return b.World.Snapshot(b.Pool).Bounds != before })
		opened.Interrupt(first.ID)
		start(upgrade.Request{Action: upgrade.ActionAbort, Pool: pool})
		time.Sleep(10 * time.Minute)
		stop()
		runs := <-served
		if !runs[0].Superseded || runs[1].Superseded || runs[1].Result.Outcome != upgrade.OutcomeAborted {
			b.T.Errorf("the runs ended as %+v and %+v", runs[0], runs[1])
		}
	})
}

func TestTheOperatorIsNamedByTheConfiguration(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		settings := config.Config{Sources: []config.Source{b.Source}, Operator: " night\nshift "}
		opened, pool := open(b, settings)
		plan, err := opened.Plan(b.T.Context(), upgrade.Request{Action: upgrade.ActionFreeze, Pool: pool})
		b.Must(err)
		_, err = opened.Execute(b.T.Context(), plan, upgrade.Approval{}, nil)
		b.Must(err)
		cloudtest.Equal(b, "the operator", opened.ReportPool(b.T.Context(), pool, 1).Runs[0].Operators[0], "night shift")

		settings.Operator = strings.Repeat("x", 101)
		_, err = app.Open(settings, app.Options{Env: &b.Env, StateDir: b.T.TempDir(), Kubeconfig: os.DevNull})
		cloudtest.Equal(b, "a long name is refused", err != nil, true)
	})
}

func TestAJournalOfZerosShowsAsADamagedRecord(t *testing.T) {
	cloudtest.Run(t, "ionos", cloudtest.Spec{}, func(b *cloudtest.Bench) {
		stateDir := b.T.TempDir()
		settings := config.Config{Sources: []config.Source{b.Source}}
		opened, err := app.Open(settings, app.Options{Env: &b.Env, StateDir: stateDir, Kubeconfig: os.DevNull})
		b.Must(err)
		b.Must(store.NewDisk(stateDir).Append(record.Record{Subject: record.SubjectOf(b.Known())}))
		journals, err := filepath.Glob(filepath.Join(stateDir, "*", "*.jsonl"))
		b.Must(err)
		b.Must(os.WriteFile(journals[0], make([]byte, 4096), 0o600))
		b.WantWords(fmt.Sprint(opened.Poll(b.T.Context()).Rows[0].Health), "record-damaged")
	})
}
