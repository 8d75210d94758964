package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
)

// provider is how to plan with one provider, away from its cloud.
type provider struct {
	resources []string
	// settings is the body of its provider block.
	settings string
	// prepare makes what the settings need in dir. It may be nil.
	prepare func(dir string) (environ []string, stop func(), err error)
}

const anyUUID = "00000000-0000-4000-8000-000000000001"

var providers = map[string]provider{
	"aws": {
		resources: []string{"aws_eks_node_group", "aws_eks_cluster", "aws_autoscaling_group"},
		settings: `
			region = "eu-west-1"
			access_key = "test"
			secret_key = "test"
			skip_credentials_validation = true
			skip_metadata_api_check = true
			skip_requesting_account_id = true`,
	},
	"google": {
		resources: []string{"google_container_node_pool", "google_container_cluster"},
		settings: `
			project = "acme"
			zone = "europe-west1-b"
			access_token = "test"`,
	},
	"azurerm": {
		resources: []string{"azurerm_kubernetes_cluster_node_pool", "azurerm_kubernetes_cluster"},
		settings: `
			features {}
			resource_provider_registrations = "none"
			use_cli = false
			subscription_id = "` + anyUUID + `"
			tenant_id = "` + anyUUID + `"
			client_id = "` + anyUUID + `"
			client_secret = "test"`,
		prepare: serveAzureLogin,
	},
	"oci": {
		resources: []string{"oci_containerengine_node_pool", "oci_containerengine_cluster"},
		settings: `
			region = "eu-frankfurt-1"
			tenancy_ocid = "ocid1.tenancy.oc1..test"
			user_ocid = "ocid1.user.oc1..test"
			fingerprint = "00:00"
			private_key_path = "key.pem"`,
		prepare: writeThrowawayKey,
	},
}

func writeThrowawayKey(dir string) ([]string, func(), error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return nil, func() {}, os.WriteFile(filepath.Join(dir, "key.pem"), text, 0o600)
}

// serveAzureLogin answers on loopback the two requests without which azurerm does not start.
func serveAzureLogin(dir string) ([]string, func(), error) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/metadata/endpoints":
			fmt.Fprintf(w, `{"name": "loopback", "resourceManager": %[1]q, "microsoftGraphResourceId": %[1]q,
				"suffixes": {"keyVaultDns": "vault.invalid", "storage": "storage.invalid"},
				"authentication": {"loginEndpoint": %[1]q, "audiences": [%[1]q], "tenant": "common", "identityProvider": "AAD"}}`,
				"https://"+r.Host)
		case strings.HasSuffix(r.URL.Path, "/token"):
			claims := fmt.Sprintf(`{"oid": %[1]q, "tid": %[1]q, "appid": %[1]q}`, anyUUID)
			token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".e30"
			fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": 86400}`, token)
		default:
			http.NotFound(w, r)
		}
	}))
	authority := filepath.Join(dir, "ca.pem")
	environ := []string{
		"ARM_METADATA_HOSTNAME=" + server.Listener.Addr().String(), "ARM_PROVIDER_ENHANCED_VALIDATION=false", "SSL_CERT_FILE=" + authority,
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return environ, server.Close, os.WriteFile(authority, text, 0o600)
}
