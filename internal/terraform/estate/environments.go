package estate

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Environment is one set of variables files that a root module is applied with.
type Environment struct {
	Name string
	// Files are ordered weakest first, and spelled as the root module's directory is.
	Files []string
}

// Has reports whether a file is one of the environment's, however its path is spelled.
func (e Environment) Has(file string) bool {
	return slices.ContainsFunc(e.Files, func(own string) bool { return absolute(own) == absolute(file) })
}

var (
	commonName = regexp.MustCompile(`(?i)^_?(commons?|globals?|shared|base|defaults|all|secrets?)$`)
	// fillerName says nothing of which environment a file is for.
	fillerName = regexp.MustCompile(
		`(?i)^[._]?(terraform|tofu|tf|(tf)?[_-]?vars|var[_-]?files|variables|values|inputs|params|parameters|settings|` +
			`conf|configs?|configurations?|envs?|environments?|workspaces|stages|main)$`)
	secretsSuffix = regexp.MustCompile(`(?i)[._-]secrets?$`)
)

// candidate is a variables file of one root module.
type candidate struct {
	path string
	// words are the parts of its path that may name its environment.
	words  []string
	common bool
	// sets holds the root module's variables that it sets.
	sets []string
}

// Environments returns those of the root module in dir, by name. declares tells its variables.
func (v *VarFiles) Environments(dir string, declares func(variable string) bool) []Environment {
	root := absolute(dir)
	var specific, common []candidate
	for _, file := range v.byRoot[root] {
		c, ok := v.candidate(root, file, declares)
		if ok && c.common {
			common = append(common, c)
		} else if ok {
			specific = append(specific, c)
		}
	}
	specific, common = promoteLoneCommon(specific, common)
	byName := groupByName(specific)
	var environments []Environment
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		environment := Environment{Name: name}
		for _, path := range v.withCommon(root, byName[name], common, declares) {
			environment.Files = append(environment.Files, shown(dir, path))
		}
		environments = append(environments, environment)
	}
	return environments
}

// NameOf returns the environment that a file's path tells: prod for envs/prod.tfvars and for prod/terraform.tfvars.
func NameOf(file string) string {
	for _, word := range slices.Backward(strings.Split(filepath.ToSlash(withoutSuffix(file)), "/")) {
		if word != "." && word != ".." && !fillerName.MatchString(word) {
			return word
		}
	}
	return ""
}

// Distant lists the files above a root module that belong to none, and so may be its inputs.
func (v *VarFiles) Distant(dir string) []string {
	var files []string
	for above := absolute(dir); above != filepath.Dir(above); above = filepath.Dir(above) {
		for _, path := range v.distant[above] {
			files = append(files, shown(dir, path))
		}
	}
	return files
}

// Variables lists the names that one of the files sets. It is empty if the file cannot be read.
func (v *VarFiles) Variables(path string) []string {
	names, _ := v.names[absolute(path)]()
	return names
}

// Unreadable reports whether one of the files cannot be read, and so may set any variable.
func (v *VarFiles) Unreadable(path string) bool {
	_, err := v.names[absolute(path)]()
	return err != nil
}

func shown(dir, path string) string {
	return filepath.Join(dir, filepath.Join(steps(absolute(dir), path)...))
}

// candidate leaves out a file that sets none of the variables, such as a backend's settings.
func (v *VarFiles) candidate(root string, file varFile, declares func(string) bool) (candidate, bool) {
	names, err := v.names[file.path]()
	c := candidate{path: file.path, sets: slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !declares(name) })}
	for _, word := range steps(root, secretsSuffix.ReplaceAllString(withoutSuffix(file.path), "")) {
		isCommon := commonName.MatchString(word)
		c.common = c.common || isCommon
		if !isCommon && word != ".." && word != filepath.Base(root) && !fillerName.MatchString(word) {
			c.words = append(c.words, word)
		}
	}
	c.common = c.common || len(c.words) == 0
	// An empty file stands for an environment that keeps every default.
	return c, len(c.sets) > 0 || (file.tie == own && (err != nil || len(names) == 0))
}

// promoteLoneCommon makes an environment of each common file that has no other to go with.
func promoteLoneCommon(specific, common []candidate) (_, rest []candidate) {
	var promoted []candidate
	for _, c := range common {
		extends := func(other candidate) bool { return hasPrefix(other.words, c.words) }
		if slices.ContainsFunc(specific, extends) || (len(c.words) == 0 && slices.ContainsFunc(common, candidate.isNamed)) {
			rest = append(rest, c)
		} else {
			promoted = append(promoted, c)
		}
	}
	return append(specific, promoted...), rest
}

func (c candidate) isNamed() bool { return len(c.words) > 0 }

func hasPrefix(words, prefix []string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}

// groupByName joins the files that make up one environment, and gives each the shortest name that tells it apart.
func groupByName(files []candidate) map[string][]string {
	byDir := map[string][]candidate{}
	for _, c := range files {
		byDir[filepath.Dir(c.path)] = append(byDir[filepath.Dir(c.path)], c)
	}
	isOneEnvironment := map[string]bool{}
	for dir, inDir := range byDir {
		isOneEnvironment[dir] = areParts(inDir)
	}
	words := make([][]string, len(files))
	for i, c := range files {
		words[i] = c.words
		if dir := filepath.Dir(c.path); isOneEnvironment[dir] {
			words[i] = c.words[:slices.Index(c.words, filepath.Base(dir))+1]
		}
	}
	for len(words) > 0 && !slices.ContainsFunc(words, func(w []string) bool { return len(w) < 2 || w[0] != words[0][0] }) {
		for i := range words {
			words[i] = words[i][1:]
		}
	}
	byName := map[string][]string{}
	for i, c := range files {
		name := strings.Join(words[i], "/")
		if name == "" {
			name = "default"
		}
		byName[name] = append(byName[name], c.path)
	}
	return byName
}

// areParts reports whether the files of a directory are one environment, named by that
// directory: prod/network.tfvars and prod/nodes.tfvars, which set different variables.
func areParts(files []candidate) bool {
	seen := map[string]bool{}
	for _, c := range files {
		if !slices.Contains(c.words, filepath.Base(filepath.Dir(c.path))) {
			return false
		}
		for _, name := range c.sets {
			if seen[name] {
				return false
			}
			seen[name] = true
		}
	}
	return len(files) > 1
}

// withCommon puts before an environment's files the common ones in and above their directory.
func (v *VarFiles) withCommon(root string, files []string, common []candidate, declares func(string) bool) []string {
	var all []string
	for dir := filepath.Dir(files[0]); Contains(v.top, dir); dir = filepath.Dir(dir) {
		for _, path := range slices.Backward(v.commonByDir[dir]) {
			if _, applies := v.candidate(root, varFile{path, beside}, declares); applies {
				all = append(all, path)
			}
		}
		if Contains(dir, root) {
			break
		}
	}
	first, _ := v.candidate(root, varFile{files[0], own}, declares)
	for _, c := range common {
		if hasPrefix(first.words, c.words) && !slices.Contains(all, c.path) {
			all = append(all, c.path)
		}
	}
	slices.Reverse(all)
	all = slices.DeleteFunc(all, func(path string) bool { return slices.Contains(files, path) })
	return append(all, files...)
}
