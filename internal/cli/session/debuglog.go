package session

import (
	"log/slog"
	"os"
	"regexp"
)

// OpenDebugLog points slog at the file that --debug-log names. Without one nothing is logged.
func (s *Session) OpenDebugLog(command, version string) error {
	if s.debugLog == "" {
		return nil
	}
	// The file stays open until the process ends, and each line is written at once.
	file, err := os.OpenFile(s.debugLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return UsageErrorf("--debug-log: %w; name a file in a folder that you can write to", err)
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug, ReplaceAttr: withoutQueries})))
	slog.Debug("start", "command", command, "version", version)
	return nil
}

var urlQuery = regexp.MustCompile(`(https?://[^\s"?]+)\?[^\s"]*`)

// withoutQueries cuts the query from any URL that a library logs, since it may be signed.
func withoutQueries(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
		attr.Value = slog.StringValue(urlQuery.ReplaceAllString(attr.Value.String(), "$1"))
	}
	return attr
}
