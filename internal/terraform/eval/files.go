package eval

import (
	"os"
	"path/filepath"
	"strings"
)

var configSuffixes = []string{".tf", ".tf.json", ".tofu", ".tofu.json"}

// configStem splits a configuration file's name from its suffix.
func configStem(name string) (stem, suffix string, ok bool) {
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") {
		return "", "", false
	}
	for _, suffix := range configSuffixes {
		if cut := len(name) - len(suffix); cut > 0 && strings.EqualFold(name[cut:], suffix) {
			return name[:cut], suffix, true
		}
	}
	return "", "", false
}

// IsConfigFile reports whether a file of this name is part of a module.
func IsConfigFile(name string) bool {
	_, _, ok := configStem(name)
	return ok
}

// configFiles lists dir's files in the order of loading. As in OpenTofu,
// x.tofu takes the place of x.tf.
func configFiles(dir string) (primary, overrides []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, unreadable(dir, err)
	}
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	for _, entry := range entries {
		stem, suffix, ok := configStem(entry.Name())
		tofuTwin := stem + strings.Replace(suffix, ".tf", ".tofu", 1)
		switch {
		case !ok, entry.IsDir(), strings.HasPrefix(suffix, ".tf") && present[tofuTwin]:
		case stem == "override", strings.HasSuffix(stem, "_override"):
			overrides = append(overrides, filepath.Join(dir, entry.Name()))
		default:
			primary = append(primary, filepath.Join(dir, entry.Name()))
		}
	}
	return primary, overrides, nil
}

// HasConfig reports whether dir holds configuration files.
func HasConfig(dir string) bool {
	primary, _, _ := configFiles(dir)
	return len(primary) > 0
}
