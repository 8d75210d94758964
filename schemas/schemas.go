// Package schemas holds the JSON Schemas of the files that people write, so that editors complete and check them.
// Its test generates them from the Go types.
package schemas

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Schema is the name of a schema's file.
type Schema string

// The schemas.
const (
	Config  Schema = "config.schema.json"
	Rollout Schema = "rollout.schema.json"
)

//go:embed *.schema.json
var files embed.FS

// Comment is the line that points an editor at a schema in the same folder.
func (s Schema) Comment() string { return "# yaml-language-server: $schema=" + string(s) + "\n" }

// WriteBeside puts the schema into the folder of a file, unless one is there.
func (s Schema) WriteBeside(path string) error {
	text, err := files.ReadFile(string(s))
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), string(s)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
