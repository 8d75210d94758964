package config

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

const terraformSamples = `# terraform:
#   - {dir: ~/infra/prod, varFiles: [prod.tfvars], workspace: prod}
#   - {dir: ~/infra/shop, stateCommand: [terraform, state, pull]}
`

func samples(kinds []Kind) string {
	text := "\n# More examples:\n#\n# sources:\n"
	for _, kind := range kinds {
		text += "#   - " + kind.Sample + "\n"
	}
	return text + terraformSamples
}

// Create writes a new file that begins with a comment, and fails with fs.ErrExist rather than replace one.
func Create(path, comment string, config Config, kinds []Kind) error {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(config), encoder.Close(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(comment + text.String() + samples(kinds))
	return errors.Join(err, file.Close())
}
