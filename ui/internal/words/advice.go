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
	", unless you --allow-growth", "",
	"--allow-growth raises", "Allowing growth raises",
	"dd --headroom ", "dd a headroom of ",
	"dd --headroom", "dd headroom",
	"Use --to ", "Choose ",
)

// keyOfCommand has the commands that a key opens on their subject.
var keyOfCommand = map[string]string{"resume": "R", "abort": "A", "thaw": "f", "rollback": "B"}

var commandPattern = regexp.MustCompile("([Rr]uns? |until |Undo: |with | or )?`" + model.Program + " (\\w+) (?:--cluster )?([^`]+)`")

// Advice rewords the flags in the engine's advice for someone at the dashboard.
func Advice(text string) string { return flagPhrases.Replace(text) }

// AdviceFor is Advice that also names keys in place of commands, where those are about the selected ref.
func AdviceFor(ref, text string) string {
	return Advice(commandPattern.ReplaceAllStringFunc(text, func(whole string) string {
		match := commandPattern.FindStringSubmatch(whole)
		lead, key := match[1], keyOfCommand[match[2]]
		subject, rest, _ := strings.Cut(match[3], " ")
		if match[2] == "migrate" && strings.HasSuffix(rest, " --finish --allow-shrink") {
			key, rest = "I", ""
		}
		if key == "" || subject != model.ShellWord(ref) || rest != "" {
			return whole
		}
		leads := map[string]string{
			"Run ": "Press ", "run ": "press ", "runs ": "presses ", "until ": "until you press ",
			"Undo: ": "Undo: the key ", "": "pressing ",
		}
		if said, known := leads[lead]; known {
			return said + key
		}
		return lead + key
	}))
}

// HasKey reports whether a key does to the selected ref what a whole command does.
func HasKey(ref, command string) bool {
	quoted := "`" + command + "`"
	return AdviceFor(ref, quoted) != Advice(quoted)
}
