package atmos

import (
	"bytes"
	"os"
	"path"
	"strings"

	"github.com/poolguard/poolguard/internal/model"
)

// file parses a file once. One that cannot be read may hold anything.
func (r *reader) file(name string) *node {
	if parsed, ok := r.parsed[name]; ok {
		return parsed
	}
	text, err := r.readText(name)
	var parsed *node
	if err == nil {
		parsed, err = parse(name, text)
	}
	switch {
	case err != nil && bytes.Contains(text, []byte("{{")):
		// It is YAML only once Atmos has filled it in.
		r.Unread = append(r.Unread, name)
		parsed = unknown(name + " is a template, which may set it")
	case err != nil:
		r.Problems = append(r.Problems, err)
		parsed = unknown(name + " may set it, and cannot be read")
	}
	r.parsed[name] = parsed
	return parsed
}

// withImports returns a manifest over all that it imports.
func (r *reader) withImports(manifest string, depth int) *node {
	if done, ok := r.imported[manifest]; ok {
		return done
	}
	r.imported[manifest] = unknown(manifest + " imports itself")
	own := r.file(join(r.stacksDir, manifest))
	var merged *node
	for _, entry := range own.at("import").elements() {
		names := r.namesOf(entry, manifest)
		if len(names) == 0 && entry.at("skip_if_missing").text() != "true" || depth > deepest {
			r.noteUnread(entry)
			merged = r.merge(merged, unknown("the import at "+entry.place().String()+" may set it, and is not read"))
			continue
		}
		for _, name := range names {
			merged = r.merge(merged, r.withImports(name, depth+1))
		}
	}
	overrides := r.merge(own.at("overrides"), own.at("terraform", "overrides"))
	r.imported[manifest] = r.withOverrides(r.merge(merged, own), overrides)
	return r.imported[manifest]
}

// noteUnread takes a plain path that leads nowhere for a mistake, as Atmos does.
func (r *reader) noteUnread(entry *node) {
	if name := entry.text() + entry.at("path").text(); name != "" && !strings.ContainsAny(name, ":?") && !strings.Contains(name, "//") {
		r.Problems = append(r.Problems, &model.InputError{Place: entry.place(), Reason: "imports a manifest that does not exist"})
		return
	}
	r.Unread = append(r.Unread, entry.place().String())
}

// namesOf lists the manifests that an import names.
func (r *reader) namesOf(entry *node, importer string) []string {
	pattern := entry.text() + entry.at("path").text()
	if strings.HasPrefix(pattern, "./") || strings.HasPrefix(pattern, "../") {
		pattern = path.Join(path.Dir(importer), pattern)
	}
	for _, suffix := range []string{"", ".yaml", ".yml", ".yaml.tmpl", ".yml.tmpl"} {
		if info, err := os.Stat(join(r.stacksDir, pattern+suffix)); err == nil && !info.IsDir() && pattern != "" {
			return []string{pattern + suffix}
		}
	}
	var names []string
	for _, name := range r.manifests() {
		if name != importer && matchesAny([]string{pattern}, name) {
			names = append(names, name)
		}
	}
	return names
}

// withOverrides gives a manifest's overrides to the components in it and in its imports, and to no other.
func (r *reader) withOverrides(manifest, overrides *node) *node {
	if overrides == nil || manifest.at("components", "terraform").keys() == nil {
		return manifest
	}
	components := map[string]*node{}
	for _, name := range manifest.at("components", "terraform").keys() {
		components[name] = object("overrides", overrides)
	}
	return r.merge(manifest, object("components", object("terraform", &node{entries: components})))
}
