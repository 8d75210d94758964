package cli

import (
	"context"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func (s *session) showDashboard(ctx context.Context) error {
	opened, err := s.open()
	if err != nil {
		return err
	}
	if err := s.needTerminal(); err != nil {
		return err
	}
	runs, err := s.dashboard(ctx, opened)
	if err != nil {
		err = exitWith(exitFailed, err)
	}
	return s.tellUnfinished(runs, err)
}

func (s *session) needTerminal() error {
	if asJSON, err := s.wantsJSON(); err != nil {
		return err
	} else if asJSON || !isTerminal(s.In) || !isTerminal(s.Out) {
		return usageErrorf("the dashboard needs a terminal; for text or JSON use `poolguard status`")
	}
	return nil
}

// tellUnfinished leaves the commands that carry on in the terminal's scrollback.
func (s *session) tellUnfinished(runs []app.Run, exit error) error {
	last := map[string]app.RunID{}
	for _, run := range runs {
		last[run.Plan.Ref] = run.ID
	}
	for _, run := range runs {
		if run.Result == nil || last[run.Plan.Ref] != run.ID {
			continue
		}
		if outcome := run.Result.Outcome; outcome == upgrade.OutcomeInterrupted || outcome == upgrade.OutcomeFailed {
			s.tell("poolguard: %s", run.Error)
			if exit == nil {
				exit = exitWith(exitFailed, nil)
			}
		}
	}
	return exit
}
