package check

import (
	"path/filepath"

	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// Repository is the top of a Git working tree or, outside one, the current directory.
type Repository struct{ top, realTop string }

// Repository returns the one that holds the first directory.
func (c *Checker) Repository() Repository {
	top, _ := filepath.Abs(".")
	if len(c.dirs) > 0 {
		dir, _ := filepath.Abs(c.dirs[0].Dir)
		if found, ok := hclfile.RepositoryOf(dir); ok {
			top = found
		}
	}
	realTop, _ := filepath.EvalSymlinks(top)
	return Repository{top, realTop}
}

// Path spells a file's path from the top, with slashes. One outside stays as it is.
func (r Repository) Path(file string) string {
	absolute, err := filepath.Abs(file)
	if err != nil || file == "" {
		return file
	}
	for _, top := range []string{r.top, r.realTop} {
		if inside, err := filepath.Rel(top, absolute); err == nil && estate.Contains(top, absolute) {
			return filepath.ToSlash(inside)
		}
	}
	return filepath.ToSlash(file)
}

// file undoes Path.
func (r Repository) file(path string) string {
	if filepath.IsLocal(path) {
		return filepath.Join(r.top, path)
	}
	return path
}
