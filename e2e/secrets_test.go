package e2e

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/poolguard/poolguard/internal/app"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/sim/demo"
)

// marker stands for every secret. It is valid base64, and a valid name.
const marker = "s3cretMARKER0000"

const markedKubeconfig = `apiVersion: v1
kind: Config
current-context: a
contexts:
- {name: a, context: {cluster: a, user: a}}
clusters:
- name: a
  cluster:
    server: "SERVER"
    proxy-url: "http://user:SECRET@HOST"
users:
- name: a
  user:
    token: "SECRET"
- name: b
  user:
    client-key-data: "SECRET"
    password: "SECRET"
`

// credentialFile is one sort of file that holds a secret, and the source and the variable that lead to it.
type credentialFile struct{ source, variable, text string }

var credentialFiles = map[string]credentialFile{
	"kubeconfig": {"cloud: kube", "KUBECONFIG", markedKubeconfig},
	"aws credentials": {"cloud: eks, regions: [eu-west-1], endpoint: SERVER", "AWS_SHARED_CREDENTIALS_FILE",
		"[default]\naws_access_key_id = AKID\naws_secret_access_key = SECRET\naws_session_token = SECRET\n"},
	"aws config": {"cloud: eks, regions: [eu-west-1], endpoint: SERVER", "AWS_CONFIG_FILE",
		"[default]\naws_access_key_id = AKID\naws_secret_access_key = SECRET\n"},
	"aws web identity": {"cloud: eks, regions: [eu-west-1], endpoint: SERVER", "AWS_WEB_IDENTITY_TOKEN_FILE", "SECRET\n"},
	"google key": {"cloud: gke, projects: [p], endpoint: SERVER", "GOOGLE_APPLICATION_CREDENTIALS",
		`{"type": "service_account", "client_email": "a@b", "token_uri": "SERVER",` + "\n" + `"private_key": "SECRET"}`},
	"google user": {"cloud: gke, projects: [p], endpoint: SERVER", "GOOGLE_APPLICATION_CREDENTIALS",
		`{"type": "authorized_user", "client_id": "a", "token_uri": "SERVER",` + "\n" +
			`"client_secret": "SECRET", "refresh_token": "SECRET"}`},
	"azure certificate": {"cloud: aks, subscriptions: [s], endpoint: SERVER, authEndpoint: SERVER", "AZURE_CLIENT_CERTIFICATE_PATH",
		"-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----\n"},
	"azure federated token": {
		"cloud: aks, subscriptions: [s], endpoint: SERVER, authEndpoint: SERVER", "AZURE_FEDERATED_TOKEN_FILE", "SECRET\n",
	},
	"ibmcloud": {"cloud: ibm, endpoint: SERVER, authEndpoint: SERVER, credentialsFile: FILE", "UNUSED",
		`{"IAMToken": "Bearer SECRET",` + "\n" + `"IAMRefreshToken": "SECRET"}`},
	"ionosctl": {"cloud: ionos, endpoint: SERVER", "IONOS_CONFIG_FILE",
		"currentProfile: a\nprofiles:\n- name: a\n  credentials:\n    token: \"SECRET\"\n    password: \"SECRET\"\n"},
}

func replacing(old, replacement string) func(string) string {
	return func(text string) string { return strings.ReplaceAll(text, old, replacement) }
}

var breakages = map[string]func(string) string{
	"sound":               func(text string) string { return text },
	"cut short":           func(text string) string { return text[:strings.LastIndex(text, "SECRET")] + "SECRET" },
	"written twice":       func(text string) string { return text + text },
	"only the secret":     func(string) string { return "SECRET" },
	"a list":              replacing(`"SECRET"`, `["SECRET"]`),
	"an alias":            replacing(`"SECRET"`, `*SECRET`),
	"a control byte":      replacing("SECRET", "SECRET\x01%zz"),
	"a repeated name":     replacing("name: b", "name: a"),
	"a bad proxy":         replacing("http://user", "ftp://user"),
	"a password in a URL": replacing(`"SERVER"`, `"https://user:SECRET@[nowhere"`),
	"a key for its path":  replacing("token:", "tokenFile:"),
	"a plugin's output": replacing(`token: "SECRET"`,
		`exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: echo, args: ['{"token": "SECRET"}']}`),
}

// startRefuser refuses every login. It is also the proxy, so that no request can leave this machine.
func startRefuser(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	t.Cleanup(server.Close)
	return server
}

func wantNoSecret(t *testing.T, where, text string) {
	t.Helper()
	// Go prints a byte slice as numbers, and JSON as base64.
	decoded, _ := base64.StdEncoding.DecodeString(marker)
	asNumbers := fmt.Sprintf("%d", decoded)
	for _, form := range []string{marker, strings.Trim(asNumbers, "[]"), base64.StdEncoding.EncodeToString([]byte(marker))[:16]} {
		if strings.Contains(text, form) {
			t.Errorf("%s holds the secret:\n%s", where, text)
		}
	}
}

func TestNoBrokenCredentialFileIsQuoted(t *testing.T) {
	t.Parallel()
	server := startRefuser(t)
	for name, file := range credentialFiles {
		for breakage, damage := range breakages {
			if breakage != "sound" && damage(file.text) == file.text {
				continue
			}
			dir := t.TempDir()
			path, config, log := filepath.Join(dir, "credentials"), filepath.Join(dir, "config.yaml"), filepath.Join(dir, "log")
			address := server.URL
			if name == "kubeconfig" {
				address = strings.Replace(address, "http", "https", 1) // client-go logs in only over TLS
			}
			fill := strings.NewReplacer("SECRET", marker, "SERVER", address, "HOST", server.Listener.Addr().String(), "FILE", path)
			writeFile(t, path, fill.Replace(damage(file.text)))
			writeFile(t, config, fill.Replace("sources: [{"+file.source+"}]"))
			env := []string{
				file.variable + "=" + path, "POOLGUARD_CONFIG=" + config, "HTTPS_PROXY=" + server.URL, "HTTP_PROXY=" + server.URL,
				"PATH=" + os.Getenv("PATH"), "AZURE_TENANT_ID=t", "AZURE_CLIENT_ID=c", "AWS_ROLE_ARN=arn:aws:iam::1:role/r",
				"AWS_EC2_METADATA_DISABLED=true",
			}
			doctor := poolguard(t, env, "doctor", "--debug-log", log)
			output, _ := doctor.CombinedOutput()
			if code := doctor.ProcessState.ExitCode(); code != 3 || !bytes.Contains(output, []byte("FAILED")) {
				t.Errorf("%s, %s: exit %d\n%s", name, breakage, code, output)
			}
			wantNoSecret(t, name+", "+breakage, string(output)+readFile(t, log))
		}
	}
}

func TestNoSecretReachesANoticeARecordOrAReport(t *testing.T) {
	t.Parallel()
	fleet, dir := startFleet(t, demo.Options{Speed: 50}), t.TempDir()
	var mu sync.Mutex
	var seen strings.Builder
	see := func(text []byte) {
		mu.Lock()
		defer mu.Unlock()
		seen.Write(text)
	}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		see(body)
	}))
	t.Cleanup(receiver.Close)
	kubeconfig, file := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "rollout.yaml")
	writeFile(t, kubeconfig, strings.NewReplacer("SECRET", marker, "name: b", "name: a").Replace(markedKubeconfig))
	env := append(fleet.Env(), "KUBECONFIG="+kubeconfig, "XDG_STATE_HOME="+filepath.Join(dir, "state"), "HOOK="+receiver.URL+"/"+marker)
	isConfig := func(variable string) bool { return strings.HasPrefix(variable, "POOLGUARD_CONFIG=") }
	_, path, _ := strings.Cut(env[slices.IndexFunc(env, isConfig)], "=")
	settings, err := config.Load(path, app.SourceKinds())
	must(t, err)
	settings.Notify = []config.Notify{{URLEnv: "HOOK"}}
	settings.Sources[slices.IndexFunc(settings.Sources, func(s config.Source) bool { return s.Name == "gke" })].ClusterContexts =
		map[string]string{"data": "a"}
	must(t, cmp.Or(os.Remove(path), config.Create(path, "", settings, app.SourceKinds())))
	writeFile(t, file, "{name: a, to: 1.33, accept: [cluster-unreachable], stages: [{name: a, pools: [gke/data/api]}]}")

	for _, command := range []string{
		"status", "status -o json", "doctor", "check -o sarif", "check -o github", "freeze ionos/prod/workers-1 --yes",
		"rollout run " + file + " --yes --refresh 100ms", "report gke/data/api -o markdown", "history",
	} {
		output, _ := poolguard(t, env, append(strings.Fields(command), "--debug-log", filepath.Join(dir, "log"))...).CombinedOutput()
		see(output)
	}
	must(t, filepath.WalkDir(filepath.Join(dir, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			see([]byte(readFile(t, path)))
		}
		return err
	}))
	see([]byte(readFile(t, filepath.Join(dir, "log"))))
	secrets := []string{marker}
	for _, account := range fleet.World.Accounts() {
		fleet.World.Do(func() {
			for _, cluster := range account.Clusters {
				secrets = append(secrets, account.Secret, cluster.Token)
				for _, stored := range cluster.ConfigMaps {
					see(fmt.Append(nil, stored.Data))
				}
			}
		})
	}
	for _, sign := range []string{"have the same name", `"event":"ended"`, "record.json"} {
		if !strings.Contains(seen.String(), sign) {
			t.Errorf("nothing says %s, so the test has not seen what it is meant to", sign)
		}
	}
	for _, secret := range secrets {
		if at := strings.Index(seen.String(), secret); secret != "" && at >= 0 {
			t.Errorf("a secret follows %q", seen.String()[max(at-200, 0):at])
		}
	}
}
