package check

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/poolguard/poolguard/internal/terraform/estate"
	"github.com/poolguard/poolguard/internal/terraform/eval"
	"github.com/poolguard/poolguard/internal/terraform/hclfile"
)

// debounceDelay lets an editor's save or a git checkout finish before a reload.
const debounceDelay = 200 * time.Millisecond

// Watch reloads whenever a file that matters changes, then calls changed. It
// blocks until ctx ends, and expects a first Load to have run.
func (c *Checker) Watch(ctx context.Context, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("cannot watch the Terraform directories: %w", err)
	}
	defer watcher.Close()
	watched, err := c.subscribe(watcher)
	if err != nil {
		return err
	}
	var reload <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case event := <-watcher.Events:
			if watched.affectedBy(event) {
				reload = time.After(debounceDelay)
			}
		case <-watcher.Errors:
			// Events were lost, so anything may have changed.
			reload = time.After(debounceDelay)
		case <-reload:
			c.Load(ctx)
			before := len(watcher.WatchList())
			watched, err = c.subscribe(watcher)
			if err != nil {
				return err
			}
			// A new directory may have been filled before it was watched.
			if len(watcher.WatchList()) > before {
				reload = time.After(debounceDelay)
			}
			changed()
		}
	}
}

// watchSet holds the absolute paths that the last Load depended on.
type watchSet map[string]bool

// subscribe watches directories and not files, since editors replace a file to save it.
func (c *Checker) subscribe(watcher *fsnotify.Watcher) (watchSet, error) {
	loaded := c.loaded.Load()
	paths, dirs := watchSet{}, map[string]bool{}
	note := func(path string, isDir bool) {
		if absolute, err := filepath.Abs(path); err == nil {
			paths[absolute] = true
			if !isDir {
				absolute = filepath.Dir(absolute)
			}
			dirs[absolute] = true
		}
	}
	for _, dir := range c.dirs {
		note(dir.Dir, true)
	}
	for _, dir := range loaded.Dirs {
		note(dir, true)
	}
	for _, root := range loaded.Roots {
		note(filepath.Join(root.Dir, ".terraform", "modules", "modules.json"), false)
	}
	for _, file := range loaded.Files {
		note(file, false)
	}
	for dir := range dirs {
		// A directory that is not there yet shows up in its nearest parent.
		for !isDir(dir) && dir != filepath.Dir(dir) {
			paths[dir] = true
			dir = filepath.Dir(dir)
		}
		if err := watcher.Add(dir); err != nil && !os.IsPermission(err) && !os.IsNotExist(err) {
			const advice = "name smaller Terraform directories, or raise the system's limit on watches"
			return nil, fmt.Errorf("cannot watch %s: %w; %s", dir, err, advice)
		}
	}
	return paths, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (w watchSet) affectedBy(event fsnotify.Event) bool {
	name := filepath.Base(event.Name)
	switch {
	case event.Op == fsnotify.Chmod:
		return false
	case w[event.Name]:
		return true
	case !w[filepath.Dir(event.Name)]:
		return false
	}
	isInput := eval.IsConfigFile(name) || hclfile.IsVarFile(name) || filepath.Ext(name) == ".hcl"
	return isInput || (event.Has(fsnotify.Create) && !estate.Skipped(name) && isDir(event.Name))
}
