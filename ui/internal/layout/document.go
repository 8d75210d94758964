package layout

import (
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/ansi"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/ui/internal/styles"
)

const (
	// maxProse keeps paragraphs readable on a very wide screen.
	maxProse   = 130
	labelWidth = 14
	columnGap  = 2
	margin     = " "
	// twoColumnsFrom is what a terminal of 120 columns leaves.
	twoColumnsFrom = 116
)

// Document gathers the lines of a pane. It takes raw text, and styles it with its theme.
type Document struct {
	Theme *styles.Theme
	// Width is the room for text, between the margins.
	Width int
	lines []string
}

// NewDocument returns a document for a pane of the given outer width.
func NewDocument(theme *styles.Theme, paneWidth int) *Document {
	return &Document{Theme: theme, Width: paneWidth - FrameSize - 2*len(margin)}
}

// Len is the number of lines so far.
func (d *Document) Len() int { return len(d.lines) }

func (d *Document) String() string { return strings.Join(d.lines, "\n") }

// Line adds one line, and cuts it if it is too long.
func (d *Document) Line(texts ...styles.Text) {
	d.lines = append(d.lines, margin+d.Theme.Line(d.Width, texts...))
}

// Widget adds a line on which the view of a Bubbles component stands between two texts.
func (d *Document) Widget(before []styles.Text, view string, after ...styles.Text) {
	d.lines = append(d.lines, margin+d.Theme.Render(before...)+view+d.Theme.Render(after...))
}

// Row adds a line of a list, with its cursor in the margin.
func (d *Document) Row(selected bool, texts ...styles.Text) {
	texts = append([]styles.Text{styles.CursorMark(selected)}, texts...)
	d.lines = append(d.lines, d.Theme.ForRow(selected).Line(d.Width+2*len(margin), texts...))
}

// Option adds one line of a choice.
func (d *Document) Option(selected bool, texts ...styles.Text) {
	mark := styles.Dim("( ) ")
	if selected {
		mark = styles.Accent("(●) ")
	}
	d.Row(selected, append([]styles.Text{mark}, texts...)...)
}

// Gap adds an empty line, unless the document is empty or ends in one.
func (d *Document) Gap() {
	if len(d.lines) > 0 && d.lines[len(d.lines)-1] != "" {
		d.lines = append(d.lines, "")
	}
}

// Heading begins a section. note may be empty.
func (d *Document) Heading(title, note string) {
	d.Gap()
	d.Line(styles.Accent(title), styles.Dim("  "+note))
}

// Wrap adds text after a prefix, with later lines indented to match.
func (d *Document) Wrap(text styles.Text, prefix ...styles.Text) {
	if text.Value == "" {
		return
	}
	indent := d.Theme.Width(prefix...)
	room := max(min(d.Width, maxProse)-indent, 10)
	for paragraph := range strings.SplitSeq(model.PrintableLines(text.Value), "\n") {
		for line := range strings.SplitSeq(wrapWords(d.Theme.Clean(paragraph), room), "\n") {
			d.Line(append(slices.Clip(prefix), text.Tone.Text(line))...)
			prefix = []styles.Text{styles.Space(indent)}
		}
	}
}

// Item adds a paragraph after a mark.
func (d *Document) Item(mark, text styles.Text) { d.Wrap(text, mark, styles.Space(1)) }

// Label is the first column of a Field.
func (d *Document) Label(label string) styles.Text {
	return d.Theme.Fit(styles.Dim(label), labelWidth, lipgloss.Left)
}

// Field adds a paragraph after a label.
func (d *Document) Field(label string, value styles.Text) { d.Wrap(value, d.Label(label)) }

// Phrases is Field for several phrases with dots between them. It breaks no line within a phrase that fits on one.
func (d *Document) Phrases(label string, phrases ...string) {
	const dot = " · "
	var lines []string
	for _, phrase := range phrases {
		last := len(lines) - 1
		switch {
		case phrase == "":
		case last >= 0 && d.Theme.Width(styles.Plain(lines[last]+dot+phrase)) <= min(d.Width, maxProse)-labelWidth:
			lines[last] += dot + model.Printable(phrase)
		default:
			lines = append(lines, model.Printable(phrase))
		}
	}
	d.Field(label, styles.Plain(strings.Join(lines, "\n")))
}

// IsWide reports whether there is room for two columns.
func (d *Document) IsWide() bool { return d.Width >= twoColumnsFrom }

// Columns returns two empty documents that fit side by side, for Join.
func (d *Document) Columns() (left, right *Document) {
	half := d.Width / 2
	return &Document{Theme: d.Theme, Width: d.Width - half - 2*len(margin)}, &Document{Theme: d.Theme, Width: half}
}

// Join adds the two documents of Columns.
func (d *Document) Join(left, right *Document) {
	for i := range max(left.Len(), right.Len()) {
		line := ""
		if i < left.Len() {
			line = left.lines[i]
		}
		if i < right.Len() {
			room := left.Width + 2*len(margin)
			line = ansi.Truncate(line, room, "")
			line += strings.Repeat(" ", room-ansi.StringWidth(line)) + right.lines[i]
		}
		d.lines = append(d.lines, line)
	}
}

// Table adds rows in aligned columns.
func (d *Document) Table(rows [][]styles.Text) {
	for _, row := range AlignColumns(d.Theme, rows, d.Width/2) {
		d.Line(row...)
	}
}

// Append adds the lines of another document.
func (d *Document) Append(other *Document) { d.lines = append(d.lines, other.lines...) }

// Sibling returns an empty document of the same width.
func (d *Document) Sibling() *Document { return &Document{Theme: d.Theme, Width: d.Width} }

// Header is the first row of a table.
func Header(titles ...string) []styles.Text {
	row := make([]styles.Text, len(titles))
	for i, title := range titles {
		row[i] = styles.Dim(title)
	}
	return row
}

// AlignColumns pads each cell but the last to its column, which is at most widest cells wide.
func AlignColumns(theme *styles.Theme, rows [][]styles.Text, widest int) [][]styles.Text {
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = min(max(widths[i], theme.Width(row[i])), widest)
		}
	}
	aligned := make([][]styles.Text, len(rows))
	for n, row := range rows {
		aligned[n] = slices.Clone(row)
		for i, width := range widths {
			aligned[n][i] = theme.Fit(theme.Tail(row[i], width), width+columnGap, lipgloss.Left)
		}
	}
	return aligned
}

// WholeColumns is AlignColumns that cuts only the first column, and drops those at the end that do not fit whole. It keeps two.
func WholeColumns(theme *styles.Theme, rows [][]styles.Text, width int) [][]styles.Text {
	cut, used, kept := make([][]styles.Text, len(rows)), 0, 0
	for n, row := range rows {
		cut[n] = slices.Clone(row)
		cut[n][0] = theme.Tail(row[0], width/2)
	}
	for column := range rows[0] {
		widest := 0
		for _, row := range cut {
			widest = max(widest, theme.Width(row[column]))
		}
		if used+widest > width && kept >= 2 {
			break
		}
		used, kept = used+widest+columnGap, kept+1
	}
	for n := range cut {
		cut[n] = cut[n][:kept]
	}
	return AlignColumns(theme, cut, width)
}

// wrapWords breaks at spaces only. ansi.Wrap also breaks at hyphens, which would split a flag or a ref.
func wrapWords(text string, width int) string {
	var out strings.Builder
	used := 0
	for i, word := range strings.Split(text, " ") {
		size := ansi.StringWidth(word)
		if used > 0 && used+1+size > width {
			out.WriteByte('\n')
			used = 0
		} else if i > 0 {
			out.WriteByte(' ')
			used++
		}
		if size > width {
			word = ansi.Hardwrap(word, width, true)
			size = ansi.StringWidth(word[strings.LastIndexByte(word, '\n')+1:])
		}
		out.WriteString(word)
		used += size
	}
	return out.String()
}
