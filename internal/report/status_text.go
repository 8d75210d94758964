package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// WriteStatus writes a row for each pool, and then in full each reason above info, and each freeze.
func WriteStatus(to io.Writer, rows []*model.Row, withUsage, terraformKnown bool) error {
	table := [][]string{{"POOL", "DESIRED", "MIN", "MAX", "LIVE", "READY", "CPU", "MEM", "VERSION", "STATE", "HEALTH"}}
	var reasons strings.Builder
	for _, row := range rows {
		var briefs []string
		for _, health := range row.Health {
			briefs = append(briefs, health.Brief)
			if health.Severity != model.SeverityInfo {
				reasons.WriteString(model.Printable(fmt.Sprintf("%s: %s: %s", health.Severity, row.Ref, health.Message)) + "\n")
			}
		}
		if row.Frozen && row.Run != nil {
			reasons.WriteString(model.Printable("frozen: "+row.Ref+": "+describeFreeze(row.Run)) + "\n")
		}
		if pending := len(row.Pending); pending > 0 && !strings.Contains(strings.Join(briefs, ""), " pending") {
			briefs = append(briefs, fmt.Sprintf("%d pending", pending))
		}
		if cordoned := row.Cordoned().Or(0); cordoned > 0 {
			briefs = append(briefs, fmt.Sprintf("%d cordoned", cordoned))
		}
		if row.State == model.StateStopped && len(briefs) == 0 {
			briefs = append(briefs, "stopped")
		}
		if !row.Declared() && terraformKnown {
			briefs = append(briefs, "Terraform not checked")
		}
		table = append(table, []string{
			row.Ref, row.DesiredText(), row.BoundText(row.Min), row.BoundText(row.Max), row.Live.String(), row.Ready.String(),
			row.UsageText(row.Usage.CPU()), row.UsageText(row.Usage.Memory()),
			cmp.Or(row.Version.Short(), "?"), cmp.Or(row.NotableState(), "-"), cmp.Or(strings.Join(briefs, "; "), "ok"),
		})
	}
	if !terraformKnown {
		reasons.WriteString("Terraform not checked: no directory is known; pass --terraform DIR\n")
	}
	if !withUsage {
		cpu := slices.Index(table[0], "CPU")
		for i := range table {
			table[i] = slices.Delete(table[i], cpu, cpu+2)
		}
	}
	if err := WriteTable(to, table); err != nil || reasons.Len() == 0 {
		return err
	}
	_, err := io.WriteString(to, "\n"+reasons.String())
	return err
}

func describeFreeze(run *model.RunSummary) string {
	text := fmt.Sprintf("by %s at %s", run.BegunBy, run.Since.Local().Format("2006-01-02 15:04 MST"))
	if !run.Target.IsZero() {
		text += ", for " + run.Target.Purpose()
	}
	if run.Purpose != "" {
		text += ", for " + run.Purpose
	}
	if run.Operator != run.BegunBy {
		text += ", taken over by " + run.Operator
	}
	return text + "; reason: " + cmp.Or(run.Reason, "none was given")
}
