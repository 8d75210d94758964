package e2e

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// emptyAPI is a TLS server that answers every list with no items, and counts what reaches it.
type emptyAPI struct {
	*httptest.Server
	requests atomic.Int32
}

func startEmptyAPI(t *testing.T) *emptyAPI {
	server := &emptyAPI{}
	server.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server.requests.Add(1)
		_, _ = io.WriteString(w, `{"items":[],"clusters":[]}`)
	}))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func (s *emptyAPI) certificateFile(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	writeFile(t, path, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	return path
}

// statusWith runs `status` on a configuration, and returns its output and exit code.
func statusWith(t *testing.T, configuration string, env ...string) (string, int) {
	path := filepath.Join(t.TempDir(), "config.yaml")
	writeFile(t, path, configuration)
	command := poolguard(t, env, "status", "--config", path)
	out, _ := command.CombinedOutput()
	return string(out), command.ProcessState.ExitCode()
}

func TestAWrongIONOSPinSendsNoToken(t *testing.T) {
	server := startEmptyAPI(t)
	configuration := "sources: [{cloud: ionos, endpoint: '" + server.URL + "'}]"
	out, code := statusWith(t, configuration, "IONOS_TOKEN=token", "IONOS_PINNED_CERT=00:11", "SSL_CERT_FILE="+server.certificateFile(t))
	if code != 3 || !strings.Contains(out, "IONOS_PINNED_CERT") || server.requests.Load() != 0 {
		t.Errorf("a wrong pin: exit %d after %d requests\n%s", code, server.requests.Load(), out)
	}
	pin := fmt.Sprintf("IONOS_PINNED_CERT=% X", sha256.Sum256(server.Certificate().Raw))
	if out, code := statusWith(t, configuration, "IONOS_TOKEN=token", pin); code != 0 {
		t.Errorf("the right pin: exit %d\n%s", code, out)
	}
}

func TestAnAWSCABundleIsTrusted(t *testing.T) {
	server := startEmptyAPI(t)
	bundle, profiles := server.certificateFile(t), filepath.Join(t.TempDir(), "config")
	writeFile(t, profiles, "[default]\nca_bundle = "+bundle+"\n")
	configuration := "sources: [{cloud: eks, regions: [eu-west-1], endpoint: '" + server.URL + "'}]"
	for setting, want := range map[string]int{"NO_BUNDLE=1": 3, "AWS_CA_BUNDLE=" + bundle: 0, "AWS_CONFIG_FILE=" + profiles: 0} {
		env := []string{"AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=key", "AWS_EC2_METADATA_DISABLED=true", setting}
		out, code := statusWith(t, configuration, env...)
		if code != want {
			t.Errorf("with %s: exit %d, want %d\n%s", setting, code, want, out)
		}
	}
}

func TestAnotherCloudsLoginKeyStopsThatSourceAlone(t *testing.T) {
	server := startEmptyAPI(t)
	misplaced := map[string]string{"ionos": "apiKeyEnv", "eks": "tokenEnv", "gke": "profile", "ibm": "tokenEnv", "aks": "credentialsFile"}
	for cloud, key := range misplaced {
		configuration := fmt.Sprintf(`sources:
  - {cloud: ionos, name: sound, endpoint: %[1]q, regions: [de], clusterContexts: {typo: context}}
  - {cloud: %[2]s, name: staging, endpoint: %[1]q, %[3]s: X}
`, server.URL, cloud, key)
		server.requests.Store(0)
		pin := fmt.Sprintf("IONOS_PINNED_CERT=%x", sha256.Sum256(server.Certificate().Raw))
		out, code := statusWith(t, configuration, "IONOS_TOKEN=token", pin, "SSL_CERT_FILE="+server.certificateFile(t))
		if code != 3 || server.requests.Load() != 1 {
			t.Errorf("%s: exit %d after %d requests\n%s", cloud, code, server.requests.Load(), out)
		}
		wanted := []string{"line 3: " + key + " is not a key of " + cloud, "line 2: regions is not a key", `clusterContexts names "typo"`}
		for _, want := range wanted {
			if !strings.Contains(out, want) {
				t.Errorf("%s: the output does not say %q\n%s", cloud, want, out)
			}
		}
	}
}
