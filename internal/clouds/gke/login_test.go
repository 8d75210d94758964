package gke

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/config"
)

func openWith(t *testing.T, variables map[string]string) *client {
	source, err := open(config.Source{}, clouds.Env{Home: t.TempDir(), Getenv: func(name string) string { return variables[name] }})
	if err != nil {
		t.Fatal(err)
	}
	return source.(*client)
}

func TestASovereignCloudHasItsOwnHosts(t *testing.T) {
	key := filepath.Join(t.TempDir(), "key.json")
	if err := os.WriteFile(key, []byte(`{"universe_domain": "apis.example"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": key, "GOOGLE_CLOUD_UNIVERSE_DOMAIN": "apis.example"} {
		if got := openWith(t, map[string]string{name: value}).computeURL; got != "https://compute.apis.example/compute/v1/" {
			t.Errorf("with %s: %s", name, got)
		}
	}
}

func TestAKeyInPlaceOfItsPathIsNotQuoted(t *testing.T) {
	c := openWith(t, map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": `{"private_key": "hunter2"}`})
	_, err := c.login.fetch(t.Context())
	if err == nil || !strings.Contains(err.Error(), "must name a file") || strings.Contains(err.Error()+c.Login().Hint, "hunter2") {
		t.Errorf("%v; %s", err, c.Login().Hint)
	}
}
