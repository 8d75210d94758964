package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/poolguard/poolguard/internal/cli/session"
	"github.com/poolguard/poolguard/internal/record"
	"github.com/poolguard/poolguard/internal/report"
)

func newHistoryCommand(s *session.Session) *cobra.Command {
	var since time.Time
	command := &cobra.Command{
		Use:   "history [POOL]",
		Short: "List every write made from this machine: who, when, before and after",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			asJSON, err := s.WantsJSON()
			if err != nil {
				return err
			}
			entries, err := history(s, args)
			if err != nil {
				return session.ExitWith(session.ExitUsage, err)
			}
			entries = slices.DeleteFunc(entries, func(entry record.Entry) bool { return entry.At.Before(since) })
			if asJSON {
				return s.PrintJSON(struct {
					Schema  int            `json:"schema"`
					Entries []record.Entry `json:"entries"`
				}{session.Schema, entries})
			}
			if len(entries) == 0 && !since.IsZero() {
				s.Infof("No write since %s is on record on this machine.", since.Local().Format(time.DateTime))
				return nil
			}
			if len(entries) == 0 {
				s.Infof("No write is on record on this machine.")
				return nil
			}
			return session.Failure(report.WriteTable(s.Out, historyTable(entries)))
		},
	}
	const usage = "only writes since this `TIME`: an age such as 12h or 7d, a date, or a date and time"
	command.Flags().Func("since", usage, func(text string) (err error) {
		since, err = session.ParseSince(text, time.Now())
		return err
	})
	return command
}

func history(s *session.Session, words []string) ([]record.Entry, error) {
	disk, err := s.Options().Disk()
	if err != nil {
		return nil, err
	}
	entries, err := disk.History()
	for _, word := range words {
		entries = slices.DeleteFunc(entries, func(entry record.Entry) bool {
			return string(entry.Pool) != word && !strings.HasSuffix(strings.ToLower("/"+entry.Ref), strings.ToLower("/"+word))
		})
	}
	return entries, err
}

func historyTable(entries []record.Entry) [][]string {
	table := [][]string{{"WHEN", "WHO", "POOL", "COMMAND", "STEP", "CHANGE", "ANSWER"}}
	if slices.ContainsFunc(entries, func(entry record.Entry) bool { return entry.Reason != "" }) {
		table[0] = append(table[0], "REASON")
	}
	for _, entry := range entries {
		answer := string(entry.Answer)
		if entry.Error != "" {
			answer += ": " + entry.Error
		}
		table = append(table, []string{
			entry.At.Local().Format(time.DateTime), entry.Operator, entry.Ref, entry.Action, entry.Step,
			cmp.Or(entry.Before.ChangeTo(entry.After), "-"), answer, entry.Reason,
		})
	}
	return table
}
