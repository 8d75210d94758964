//go:build unix

package aks_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds/cloudtest"
	"github.com/poolguard/poolguard/internal/sim/akssim"
)

// fakeAz stands in for the Azure CLI of someone whose default tenant is not the subscription's.
const fakeAz = `#!/bin/sh
token=for-the-default-tenant
case "$*" in *--tenant*) exit 2 ;; *"--subscription %s"*) token=%s ;; esac
echo "{\"accessToken\": \"$token\", \"expires_on\": 4102444800}"
`

func TestTheCLIIsAskedForEachSubscriptionsOwnToken(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	f := cloudtest.New("aks", cloudtest.Spec{})
	script := fmt.Appendf(nil, fakeAz, akssim.Subscription, f.Account.AccessToken())
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "az"), script, 0o700),
		os.WriteFile(filepath.Join(dir, "azureProfile.json"), []byte(`{"subscriptions":[{"id":"other","isDefault":true}]}`), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	f.Source.TokenEnv = ""
	f.Variables["AZURE_CONFIG_DIR"] = dir
	f.Variables["AZURE_TENANT_ID"] = akssim.Tenant
	client, err := f.Open()
	if err == nil {
		_, err = client.Find(t.Context(), "workers")
	}
	if err != nil {
		t.Error(err)
	}
}
