package app

import (
	"context"
	"time"

	"github.com/poolguard/poolguard/internal/report/notify"
)

// flushTimeout is how long a process that is done waits for its last notices to be taken.
const flushTimeout = 3 * time.Second

func (a *App) openNotifier(getenv func(string) string) {
	if a.ReadOnly() {
		return
	}
	var variables []string
	for _, receiver := range a.Config.Notify {
		variables = append(variables, receiver.URLEnv)
	}
	notifier, warnings := notify.New(variables, getenv)
	a.notifier, a.Config.Warnings = notifier, append(a.Config.Warnings, warnings...)
}

// FlushNotices comes last, and returns a warning for each webhook that missed a notice.
func (a *App) FlushNotices() []string {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return a.notifier.Flush(ctx)
}
