package words

import (
	"regexp"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// flagPhrases are how the engine's advice names flags, each with what does the same in the dashboard.
var flagPhrases = strings.NewReplacer(
	"raise --min", "raise the minimum",
	"pass --min or --max as well", "set the minimum or the maximum as well",
	"pass both --min and --max", "set both the minimum and the maximum",
	"pass --max as well", "set the maximum as well",
	"or --desired to resize it", "or the desired size to resize it",
	" with --desired", " with s",
	", with --max", ", as its maximum",
	"Add --allow-growth", "Allow growth",
	"or --allow-growth", "or allow growth",
	"unless you --allow-growth", "unless you allow growth",
	"--allow-growth raises", "Allowing growth raises",
	"dd --headroom ", "dd a headroom of ",
	"dd --headroom", "dd headroom",
	"Use --to ", "Choose ",
)

// keyOfCommand has the commands that a key opens on their subject.
var keyOfCommand = map[string]string{"resume": "R", "abort": "A", "thaw": "f"}

var commandPattern = regexp.MustCompile("([Rr]un |until |with | or )?`" + model.Program + " (\\w+) (?:--cluster )?([^`]+)`")

// Advice rewords the flags in the engine's advice for someone at the dashboard.
func Advice(text string) string { return flagPhrases.Replace(text) }

// AdviceFor is Advice that also names keys in place of commands, where those are about the selected ref.
func AdviceFor(ref, text string) string {
	return Advice(commandPattern.ReplaceAllStringFunc(text, func(whole string) string {
		match := commandPattern.FindStringSubmatch(whole)
		lead, key := match[1], keyOfCommand[match[2]]
		if key == "" || match[3] != model.ShellWord(ref) {
			return whole
		}
		leads := map[string]string{"Run ": "Press ", "run ": "press ", "until ": "until you press ", "": "the key "}
		if said, known := leads[lead]; known {
			return said + key
		}
		return lead + key
	}))
}
