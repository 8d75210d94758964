package config

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

const examples = `
# More examples:
#
# sources:
#   - {cloud: ionos, name: prod, tokenEnv: IONOS_PROD_TOKEN}
#   - {cloud: eks, profile: prod, regions: [eu-west-1], readOnly: true}
#   - {cloud: gke, projects: [acme], clusterContexts: {shop: shop-via-bastion}}
#   - {cloud: ibm, apiKeyEnv: IC_API_KEY}
#   - {cloud: aks, subscriptions: [00000000-0000-0000-0000-000000000000]}
#   - {cloud: kube, contexts: [lab]}
# terraform:
#   - {dir: ~/infra/prod, varFiles: [prod.tfvars], workspace: prod}
#   - {dir: ~/infra/shop, stateCommand: [terraform, state, pull]}
`

// Create writes a new file, and fails with fs.ErrExist rather than replace one.
func Create(path string, config Config) error {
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
	_, err = file.WriteString(text.String() + examples)
	return errors.Join(err, file.Close())
}
