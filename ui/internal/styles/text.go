package styles

import (
	"strings"

	"github.com/poolguard/poolguard/internal/health"
	"github.com/poolguard/poolguard/internal/model"
)

// Tone is what a piece of text means. Colour only ever repeats what a word or a mark says.
type Tone uint8

// The tones.
const (
	TonePlain Tone = iota
	ToneDim
	ToneStrong
	ToneAccent
	ToneGood
	ToneWarn
	// ToneBad is for what is broken now, and ToneRisk for what a later apply would break.
	ToneBad
	ToneRisk
	ToneBorder
	// These have a background of their own.
	ToneBadge
	ToneAlarm
	ToneActiveTab
	toneCount
)

// Text is raw text in one tone. It may come from a cloud, a cluster or a file:
// a Theme makes it printable before it measures or styles it.
type Text struct {
	Value string
	Tone  Tone
}

// Text returns value in this tone.
func (t Tone) Text(value string) Text { return Text{Value: value, Tone: t} }

// Each of these returns value in the tone of its name.
var (
	Plain  = TonePlain.Text
	Dim    = ToneDim.Text
	Strong = ToneStrong.Text
	Accent = ToneAccent.Text
	Good   = ToneGood.Text
	Warn   = ToneWarn.Text
	Bad    = ToneBad.Text
)

// Space is so many blank cells.
func Space(width int) Text { return Plain(strings.Repeat(" ", max(width, 0))) }

// The marks that carry a meaning where there is no colour.
var (
	MarkError      = Bad("✗")
	MarkWarning    = Warn("!")
	MarkRisk       = ToneRisk.Text("◆")
	MarkMinorRisk  = ToneRisk.Text("◇")
	MarkUnattended = Warn("‖")
	MarkRunning    = Accent("◐")
	MarkDone       = Good("✓")
	MarkUnknown    = Warn("?")
	MarkNone       = Dim(" ")
)

// HealthMark tells an outage from a risk, and an error from a warning. Its tone suits the reason's text.
func HealthMark(reason model.Health) Text {
	switch {
	case health.IsRisk(reason):
		return RiskMark(reason.Severity)
	case reason.Severity == model.SeverityError:
		return MarkError
	case reason.Severity == model.SeverityWarning:
		return MarkWarning
	}
	return MarkNone
}

// RiskMark is the mark of a Terraform finding.
func RiskMark(severity model.Severity) Text {
	switch severity {
	case model.SeverityError:
		return MarkRisk
	case model.SeverityWarning:
		return MarkMinorRisk
	}
	return MarkNone
}

// RowMark is the mark of a pool's worst reason. A run that nobody drives comes before all, so that it shows at any width.
func RowMark(row *model.Row) Text {
	if len(row.Health) == 0 {
		return MarkNone
	}
	mark := HealthMark(row.Health[0])
	if !row.Run.Unattended() {
		return mark
	}
	if mark == MarkError {
		return Bad(MarkUnattended.Value)
	}
	return MarkUnattended
}

// CursorMark is the first cell of a row in a list.
func CursorMark(selected bool) Text {
	if selected {
		return Accent("▌")
	}
	return Space(1)
}
