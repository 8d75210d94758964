package hclfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Sandbox is the tree whose files a configuration may read and a fix may write.
type Sandbox struct{ root string }

// ErrOutside is returned for a path that a Sandbox does not allow.
var ErrOutside = errors.New("outside the repository, or inside .git")

// SandboxOf returns the repository that encloses dir or, with none, dir itself.
func SandboxOf(dir string) Sandbox {
	start, err := realPath(dir)
	if err != nil {
		return Sandbox{}
	}
	if repository, ok := RepositoryOf(start); ok {
		return Sandbox{repository}
	}
	return Sandbox{start}
}

// RepositoryOf returns the top of the Git working tree that holds an absolute path.
func RepositoryOf(path string) (string, bool) {
	for at := path; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at, true
		}
		if at == filepath.Dir(at) {
			return "", false
		}
	}
}

// Root returns the sandbox's top directory.
func (s Sandbox) Root() string { return s.root }

// realPath resolves the links in as much of a path as exists.
func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if parent := filepath.Dir(absolute); errors.Is(err, fs.ErrNotExist) && parent != absolute {
		resolved, err = realPath(parent)
		resolved = filepath.Join(resolved, filepath.Base(absolute))
	}
	return resolved, err
}

// Resolve follows links and returns the real path if the sandbox allows it.
func (s Sandbox) Resolve(path string) (string, error) {
	resolved, err := realPath(path)
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(s.root, resolved)
	if s.root == "" || err != nil || !filepath.IsLocal(inside) || insideGitDir(inside) {
		return "", ErrOutside
	}
	return resolved, nil
}

func insideGitDir(path string) bool {
	names := strings.Split(path, string(filepath.Separator))
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, ".git") })
}
