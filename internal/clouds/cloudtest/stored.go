package cloudtest

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
)

// PutStored replaces what poolguard has stored, in a state folder and in the first cluster, with an archive of what an
// earlier release stored at the same point. Its files are state/PATH and configmap/NAME/KEY.
func (f *Fixture) PutStored(archivePath, stateDir string) error {
	archive, err := txtar.ParseFile(archivePath)
	if err != nil {
		return err
	}
	var errs []error
	f.World.Do(func() {
		for _, file := range archive.Files {
			place, name, _ := strings.Cut(file.Name, "/")
			if place == "state" {
				errs = append(errs, replaceFile(filepath.Join(stateDir, name), file.Data))
				continue
			}
			configMap := f.Cluster.ConfigMaps[path.Dir(name)]
			if configMap == nil {
				errs = append(errs, fmt.Errorf("this release has stored no ConfigMap %s", path.Dir(name)))
				continue
			}
			configMap.Data, configMap.Revision = map[string]string{path.Base(name): string(file.Data)}, f.Cluster.NextRevision()
		}
	})
	return errors.Join(errs...)
}

func replaceFile(path string, text []byte) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
