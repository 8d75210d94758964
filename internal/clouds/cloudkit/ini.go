package cloudkit

import "strings"

// Section is one [section] of an INI file.
type Section struct {
	Name   string
	Values map[string]string
}

// Sections reads as much of a vendor's INI file as it takes to find profiles
// and projects, for which the SDKs have no call.
func Sections(text []byte) (sections []Section) {
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		if name, opens := strings.CutPrefix(line, "["); opens {
			name, _, _ = strings.Cut(name, "]")
			sections = append(sections, Section{Name: strings.TrimSpace(name), Values: map[string]string{}})
		} else if assigns && len(sections) > 0 {
			sections[len(sections)-1].Values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
	}
	return sections
}
