package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/rollout"
	"github.com/poolguard/poolguard/internal/upgrade"
)

func showDashboard(ctx context.Context, s *session.Session, query string) error {
	conclude := func(opened *app.App, runs []app.Run, err error) error { return concludeDashboard(s, opened, runs, err) }
	return inEachContext(ctx, s, query, conclude)
}

// inEachContext shows the dashboard, and again whenever the operator leaves it for another context.
func inEachContext(ctx context.Context, s *session.Session, query string, conclude func(*app.App, []app.Run, error) error) (exit error) {
	for {
		opened, err := s.Open()
		if err != nil {
			return err
		}
		if err := needTerminal(s); err != nil {
			return err
		}
		opened.FirstFilter, query = query, ""
		runs, err := s.Dashboard(ctx, opened)
		other, switches := errors.AsType[app.OtherContextError](err)
		if !switches {
			return cmp.Or(conclude(opened, runs, err), exit)
		}
		exit = cmp.Or(conclude(opened, runs, nil), exit)
		s.KubeContext = other.Name
	}
}

func concludeDashboard(s *session.Session, opened *app.App, runs []app.Run, err error) error {
	for _, warning := range opened.FlushNotices() {
		s.Infof("poolguard: warning: %s", warning)
	}
	if err != nil {
		err = session.ExitWith(session.ExitFailed, err)
	}
	for _, run := range opened.Rollouts() {
		if run.Err != nil {
			s.Infof("poolguard: rollout %s is not finished, and `%s` continues it", run.File.Name, rollout.RunCommand(run.File))
			err = cmp.Or(err, session.ExitWith(session.ExitFailed, nil))
		}
	}
	return printUnfinished(s, runs, err)
}

func needTerminal(s *session.Session) error {
	if asJSON, err := s.WantsJSON(); err != nil {
		return err
	} else if asJSON || !session.IsTerminal(s.In) || !session.IsTerminal(s.Out) {
		return session.UsageErrorf("the dashboard needs a terminal; for text or JSON use `%s status`", model.Program)
	}
	return nil
}

// printUnfinished leaves the commands that carry on in the terminal's scrollback.
func printUnfinished(s *session.Session, runs []app.Run, exit error) error {
	last := map[string]app.RunID{}
	for _, run := range runs {
		last[run.Plan.Ref] = run.ID
	}
	for _, run := range runs {
		if run.Result == nil || last[run.Plan.Ref] != run.ID {
			continue
		}
		if outcome := run.Result.Outcome; outcome == upgrade.OutcomeInterrupted || outcome == upgrade.OutcomeFailed {
			s.Infof("poolguard: %s", run.Error)
			if exit == nil {
				exit = session.ExitWith(session.ExitFailed, nil)
			}
		}
	}
	return exit
}
