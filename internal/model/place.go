package model

import "path/filepath"

// Short is the place with only the file's own folder, for where room is scarce.
func (p Place) Short() string {
	p.File = filepath.Join(filepath.Base(filepath.Dir(p.File)), filepath.Base(p.File))
	return p.String()
}
