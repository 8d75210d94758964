package kubeobject

import "strings"

// Patch is a JSON patch. Unlike a merge patch, it changes one entry of a list and
// can test what it found, so an incomplete read cannot wipe a field.
type Patch []Operation

// Operation is one step of a Patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// PatchOf begins a patch that fails with a conflict if the object has changed since it was read.
func PatchOf(read Object) Patch {
	return Patch{{Op: "replace", Path: "/metadata/resourceVersion", Value: read.ResourceVersion}}
}

// Test makes the patch fail unless a field has a value. Nil stands for a field that is not there.
func (p *Patch) Test(path string, value any) { *p = append(*p, Operation{"test", path, value}) }

// Set adds a field, or replaces it.
func (p *Patch) Set(path string, value any) { *p = append(*p, Operation{"add", path, value}) }

// Remove removes a field or an entry of a list, which must be there.
func (p *Patch) Remove(path string) { *p = append(*p, Operation{Op: "remove", Path: path}) }

// Create adds an empty object at a path where the read showed nothing.
func (p *Patch) Create(path string) {
	p.Test(path, nil)
	p.Set(path, struct{}{})
}

var pathEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// KeyPath is the path of one key in the map at path.
func KeyPath(path, key string) string { return path + "/" + pathEscaper.Replace(key) }
