package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/report/timeline"
)

// Timeline says what has happened to a pool. A source that cannot be read is named in the result.
func (a *App) Timeline(ctx context.Context, cluster *fleet.Cluster, row *model.Row, since time.Time) timeline.Timeline {
	in := timeline.Input{Since: since, Row: row, Neighbours: cluster.Rows}
	var work sync.WaitGroup
	work.Go(func() { in.Events, in.EventsErr = a.eventsOf(ctx, cluster, row) })
	work.Go(func() {
		in.Logs = a.activityLogs(ctx, row, since)
		if cloud, remembers := a.source(row.Source).Client.(clouds.Histories); remembers && row.Manager == "" {
			in.Logs = append(in.Logs, cloud.History(ctx, row.Pool, since))
		}
	})
	if row.Manager == "" || row.Karpenter != nil { // no other pool can have a record
		subject := a.readRuns(ctx, row.Pool)[0]
		in.Runs, in.RunsErr = runEntries(subject.Runs), subject.Err
	}
	work.Wait()
	in.Now = time.Now()
	return timeline.Of(in)
}

func (a *App) eventsOf(ctx context.Context, cluster *fleet.Cluster, row *model.Row) ([]model.Event, error) {
	client, err := a.clientOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	ofNodes, err := client.Events(ctx, "Node", "")
	if err != nil {
		return nil, err
	}
	if row.Manager != model.Karpenter {
		ofAutoscaler, err := client.AutoscalerEvents(ctx)
		return slices.Concat(ofNodes, ofAutoscaler), err
	}
	ofClaims, claimsErr := client.Events(ctx, "NodeClaim", "")
	ofPool, poolErr := client.Events(ctx, "NodePool", row.NodePoolName())
	return slices.Concat(ofNodes, ofClaims, ofPool), cmp.Or(claimsErr, poolErr)
}

func runEntries(runs []record.Run) (entries []timeline.Entry) {
	add := func(at time.Time, isBad bool, message string) {
		entries = append(entries, timeline.Entry{At: at, Origin: timeline.FromPoolguard, Message: message, Warning: isBad})
	}
	for _, run := range runs {
		for _, session := range run.Sessions {
			message := fmt.Sprintf("%s ran %s", session.Operator, cmp.Or(session.Action, string(run.Kind)))
			if session.Reason != "" {
				message += ": " + session.Reason
			}
			add(cmp.Or(session.At, run.Started), false, message)
		}
		for _, write := range run.Writes {
			message := fmt.Sprintf("%s: %s (%s)", write.Step, cmp.Or(write.Change, "sent"), write.Answer)
			add(write.At, write.Answer != record.AnswerAccepted, message)
		}
		switch {
		case run.Ended.IsZero():
		case run.Outcome != "":
			add(run.Ended, false, "the run ended: "+string(run.Outcome))
		default:
			add(run.Ended, run.Failure != "", strings.TrimSuffix("the run is open, in phase "+string(run.Phase)+": "+run.Failure, ": "))
		}
	}
	return entries
}
