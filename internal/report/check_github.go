package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

var (
	annotationText     = strings.NewReplacer("%", "%25", "\n", "%0A")
	annotationProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	annotationLevels   = map[model.Severity]string{
		model.SeverityError:   "error",
		model.SeverityWarning: "warning",
		model.SeverityInfo:    "notice",
	}
)

// WriteGitHub prints workflow commands, which GitHub Actions shows on the lines
// that they name.
func (c Checked) WriteGitHub(to io.Writer) error {
	w := bufio.NewWriter(to)
	for _, a := range c.annotations() {
		f := a.findings[0]
		level, text := annotationLevels[f.Severity], c.message(a)
		if f.Silenced != "" {
			level, text = "notice", "silenced ("+f.Silenced+"): "+text
		}
		if !f.Baselined {
			annotate(w, level, a.Place, "poolguard "+string(f.Rule), text)
		}
	}
	for _, err := range c.Problems {
		problem := problemOf(err)
		annotate(w, "error", model.Place{File: c.path(problem.File), Line: problem.Line}, "poolguard cannot read this", problem.Message)
	}
	for _, note := range c.Notes {
		annotate(w, "notice", model.Place{}, "poolguard", note)
	}
	c.writeMinor(w)
	writeLine(w, "%s", c.summary())
	return w.Flush()
}

func annotate(w *bufio.Writer, level string, at model.Place, title, text string) {
	properties := "title=" + annotationProperty.Replace(title)
	if at.Line > 0 {
		properties = fmt.Sprintf("line=%d,%s", at.Line, properties)
	}
	if at.File != "" {
		properties = "file=" + annotationProperty.Replace(model.Printable(at.File)) + "," + properties
	}
	writeLine(w, "::%s %s::%s", level, properties, annotationText.Replace(model.PrintableLines(text)))
}
