package eks

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/transport"
)

const (
	oldKeys     = "aws_access_key_id = AKIAOLD\naws_secret_access_key = hunter2\n"
	ssoSettings = "sso_start_url = https://sso.example/start\nsso_region = eu-west-1\nsso_account_id = 1\nsso_role_name = ops\n"
	// ssoCache is named after the SHA-1 of the start URL.
	ssoCache = ".aws/sso/cache/98df91031e87f97bfc088c045be6442dc5d70b2a.json"
)

// clientWith has the files in its home, and no network: every request goes to answer.
func clientWith(t *testing.T, files map[string]string, answer transport.Func) *client {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("AWS_CA_BUNDLE", "")
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	env := clouds.Env{Home: home, Base: answer, Getenv: func(string) string { return "" }}
	return &client{source: config.Source{Profile: "prod"}, env: env}
}

func reply(body string) transport.Func {
	return func(request *http.Request) (*http.Response, error) {
		text := io.NopCloser(strings.NewReader(body))
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: text, Request: request}, nil
	}
}

func TestSSOComesBeforeOldKeys(t *testing.T) {
	c := clientWith(t, map[string]string{
		".aws/config": "[profile prod]\n" + ssoSettings, ".aws/credentials": "[prod]\n" + oldKeys,
		ssoCache: `{"accessToken": "t", "expiresAt": "2999-01-01T00:00:00Z"}`,
	}, reply(`{"roleCredentials": {"accessKeyId": "ASIANEW", "secretAccessKey": "s", "expiration": 32503680000000}}`))
	settings, err := c.logIn(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if keys, _ := settings.Credentials.Retrieve(t.Context()); keys.AccessKeyID != "ASIANEW" {
		t.Errorf("signs with %s", keys.AccessKeyID)
	}
}

func TestALoginErrorNamesTheFileAndQuotesNothing(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"remove aws_access_key_id": {".aws/config": "[profile prod]\n" + ssoSettings + oldKeys},
		"sso/cache":                {".aws/config": "[profile prod]\n" + ssoSettings, ssoCache: `{"expiresAt": "hunter2"}`},
		"config":                   {".aws/config": "[profile prod]\nrole_arn = r\nsource_profile = hunter2\n"},
	} {
		_, err := clientWith(t, files, reply("{}")).logIn(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want it to name %q", err, want)
		}
	}
}

func TestEachPartitionHasItsOwnHosts(t *testing.T) {
	for _, test := range []struct{ region, setting, want string }{
		{"eu-west-1", "", "ssm.eu-west-1.amazonaws.com"},
		{"cn-north-1", "", "ssm.cn-north-1.amazonaws.com.cn"},
		{"eusc-de-east-1", "", "ssm.eusc-de-east-1.amazonaws.eu"},
		{"us-iso-east-1", "", "ssm.us-iso-east-1.c2s.ic.gov"},
		{"us-east-1", "use_fips_endpoint = true", "ssm-fips.us-east-1.amazonaws.com"},
		{"us-gov-west-1", "use_fips_endpoint = true", "ssm.us-gov-west-1.amazonaws.com"},
	} {
		var host string
		note := func(request *http.Request) (*http.Response, error) {
			host = request.URL.Host
			return reply("{}")(request)
		}
		c := clientWith(t, map[string]string{".aws/config": "[profile prod]\n" + oldKeys + test.setting}, note)
		r, err := c.region(t.Context(), test.region)
		if err == nil {
			err = r.readSigned(t.Context(), ssm, cloudkit.Call{Method: http.MethodGet}, &struct{}{})
		}
		if err != nil || host != test.want {
			t.Errorf("%s: asked %s, want %s: %v", test.region, host, test.want, err)
		}
	}
}
