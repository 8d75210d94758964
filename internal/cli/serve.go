package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/fleet"
	"github.com/poolguard/poolguard/internal/report/metrics"
)

const (
	headerTimeout = 10 * time.Second
	scrapeTimeout = time.Minute
	idleTimeout   = 5 * time.Minute
)

func newServeCommand(s *session.Session) *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Poll like the dashboard, and serve Prometheus metrics",
		Long: "Poll like the dashboard, and serve /metrics and /healthz until it is stopped. It is always read-only.\n" +
			"A scrape shows the last poll, and never calls a cloud. There is no login, so keep the address private.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return serve(command.Context(), s, address) },
	}
	command.Flags().StringVar(&address, "listen", "127.0.0.1:9464", "the `ADDR`ess to listen on")
	return command
}

func serve(ctx context.Context, s *session.Session, address string) error {
	s.ReadOnly = true
	opened, err := s.Open()
	if err != nil {
		return err
	}
	if address == "" {
		return session.UsageErrorf("--listen needs an address, such as 127.0.0.1:9464")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return session.UsageErrorf("%v; give --listen a free address, such as 127.0.0.1:9465", err)
	}
	for _, warning := range opened.Warnings() {
		s.Infof("poolguard: warning: %s", warning)
	}
	s.Infof("Serving http://%s/metrics, read-only", listener.Addr())

	exporter := &metrics.Exporter{}
	server := &http.Server{
		Handler: exporter.Handler(), ReadHeaderTimeout: headerTimeout, WriteTimeout: scrapeTimeout, IdleTimeout: idleTimeout,
	}
	defer server.Close()
	polling, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(server.Serve(listener)) }()
	var troubles map[string]bool
	opened.Serve(polling, func(update app.Update) {
		exporter.Publish(update.Snapshot)
		troubles = logTroubles(s, troubles, update.Snapshot)
	}, stop)
	if ctx.Err() != nil {
		return nil
	}
	return session.ExitWith(session.ExitFailed, errors.Join(errors.New("stopped serving"), context.Cause(polling)))
}

// logTroubles says when a source or a Terraform directory can no longer be read, and when a source answers again.
func logTroubles(s *session.Session, before map[string]bool, snapshot *fleet.Snapshot) map[string]bool {
	now, stamp := map[string]bool{}, time.Now().Format(time.RFC3339)
	for _, source := range snapshot.Sources {
		now[source.Name] = source.Error != ""
		switch {
		case now[source.Name] && !before[source.Name]:
			s.Infof("%s  %s", stamp, app.Trouble(source))
		case before[source.Name] && !now[source.Name]:
			s.Infof("%s  source %s answers again", stamp, source.Name)
		}
	}
	for _, problem := range snapshot.TerraformProblems {
		if !before[problem] && !now[problem] {
			s.Infof("%s  %s", stamp, problem)
		}
		now[problem] = true
	}
	return now
}
