package gke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/transport"
)

const loginCommand = "gcloud auth application-default login"

// login finds the credentials file itself, since the library's search ends at
// the metadata address and cannot be told not to.
type login struct {
	source config.Source
	env    clouds.Env
	tokens cloudkit.Tokens
	// quotaProject is the project that pays for the requests, as the file names it.
	quotaProject atomic.Pointer[string]
}

func newLogin(source config.Source, env clouds.Env) *login {
	l := &login{source: source, env: env}
	l.tokens.Fetch = l.fetch
	l.quotaProject.Store(new(""))
	return l
}

// client adds the token, and then the quota project that came with it.
func (l *login) client(plain *http.Client) *http.Client {
	charged := *plain
	charged.Transport = transport.Func(func(request *http.Request) (*http.Response, error) {
		if project := cmp.Or(l.env.Variable("GOOGLE_CLOUD_QUOTA_PROJECT"), *l.quotaProject.Load()); project != "" {
			request.Header.Set("X-Goog-User-Project", project)
		}
		return plain.Transport.RoundTrip(request)
	})
	return l.tokens.Client(&charged)
}

// keyFile is what we need to know of a credentials file.
type keyFile struct {
	path         string
	text         []byte
	Type         credentials.CredType `json:"type"`
	Project      string               `json:"project_id"`
	QuotaProject string               `json:"quota_project_id"`
	Universe     string               `json:"universe_domain"`
}

var domainName = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+$`)

// universeDomain ends the host names of Google's APIs. A sovereign cloud has its own.
func universeDomain(source config.Source, env clouds.Env) string {
	var file keyFile
	if source.TokenEnv == "" {
		// The login reports a file that cannot be read.
		file, _ = readKeyFile(source, env)
	}
	if domain := cmp.Or(file.Universe, env.Variable("GOOGLE_CLOUD_UNIVERSE_DOMAIN")); domainName.MatchString(domain) {
		return domain
	}
	return "googleapis.com"
}

func gcloudDir(env clouds.Env) string {
	usual := filepath.Join(env.Home, ".config", "gcloud")
	if runtime.GOOS == "windows" {
		usual = filepath.Join(env.ConfigDir, "gcloud")
	}
	return cmp.Or(env.Variable("CLOUDSDK_CONFIG"), usual)
}

func namedKeyFile(source config.Source, env clouds.Env) string {
	return cmp.Or(source.CredentialsFile, env.Variable("GOOGLE_APPLICATION_CREDENTIALS"))
}

// readKeyFile returns an empty path if nobody named a file and gcloud has none.
func readKeyFile(source config.Source, env clouds.Env) (file keyFile, err error) {
	named := namedKeyFile(source, env)
	if cloudkit.IsContent(named) {
		return file, cloudkit.NotAPath("credentialsFile or GOOGLE_APPLICATION_CREDENTIALS")
	}
	file.path, file.text, err = cloudkit.ReadFirst(cmp.Or(named, filepath.Join(gcloudDir(env), "application_default_credentials.json")))
	switch {
	case err != nil:
	case file.path == "" && named != "":
		err = cloudkit.LoggedOut("the credentials file %s does not exist", named)
	case file.path != "" && json.Unmarshal(file.text, &file) != nil:
		err = cloudkit.Malformed(file.path, "it is not JSON")
	}
	return file, err
}

func (l *login) credentials() (*auth.Credentials, error) {
	file, err := readKeyFile(l.source, l.env)
	if err != nil {
		return nil, err
	}
	options := &credentials.DetectOptions{
		Scopes:   []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"},
		TokenURL: l.source.AuthEndpoint, DisableAsyncRefresh: true, Logger: slog.New(slog.DiscardHandler),
		UniverseDomain: universeDomain(l.source, l.env),
		Client:         transport.ReadsOnly(transport.NewClient(l.env.Base, transport.Policy{})),
	}
	if file.path == "" {
		if !l.source.InstanceMetadata {
			return nil, cloudkit.LoggedOut("no Google credentials (an instance's own need instanceMetadata: true)")
		}
		found, err := credentials.DetectDefault(options)
		if err != nil {
			return nil, cloudkit.LoggedOut("no Google credentials in a file or from the metadata service")
		}
		return found, nil
	}
	if asksMetadata := strings.Contains(string(file.text), "169.254.169.254"); asksMetadata && !l.source.InstanceMetadata {
		return nil, cloudkit.LoggedOut("%s takes its identity from the metadata service, which needs instanceMetadata: true", file.path)
	}
	l.quotaProject.Store(&file.QuotaProject)
	found, err := credentials.NewCredentialsFromJSON(file.Type, file.text, options)
	if err != nil {
		return nil, cloudkit.Malformed(file.path, "Google's library does not take it")
	}
	return found, nil
}

func (l *login) fetch(ctx context.Context) (cloudkit.Token, error) {
	if l.source.TokenEnv != "" {
		token, err := l.env.NamedSecret("tokenEnv", l.source.TokenEnv)
		return cloudkit.Token{Value: token}, err
	}
	found, err := l.credentials()
	if err != nil {
		return cloudkit.Token{}, err
	}
	token, err := found.Token(ctx)
	if err == nil {
		return cloudkit.Token{Value: token.Value, Expires: token.Expiry}, nil
	}
	if refused, ok := errors.AsType[*auth.Error](err); ok && refused.Response != nil {
		return cloudkit.Token{}, cloudkit.LoginError(refused.Response.StatusCode, refused.Response.Header)
	}
	if _, unanswered := errors.AsType[*url.Error](err); unanswered || ctx.Err() != nil {
		return cloudkit.Token{}, transport.Unanswered(err)
	}
	return cloudkit.Token{}, cloudkit.LoggedOut("the credentials gave no token")
}

func (c *client) Login() clouds.Login {
	if c.source.TokenEnv != "" {
		return cloudkit.Export("a new token from `gcloud auth print-access-token` as " + clouds.ShownName(c.source.TokenEnv))
	}
	path := namedKeyFile(c.source, c.env)
	if cloudkit.IsContent(path) {
		return cloudkit.Export("the path of the key file as GOOGLE_APPLICATION_CREDENTIALS")
	}
	if path != "" {
		return clouds.Login{Hint: "put valid credentials in " + path}
	}
	return cloudkit.Run(strings.Fields(loginCommand)...)
}

// projectIn returns the project of one of gcloud's configurations.
func projectIn(path string) string {
	_, text, _ := cloudkit.ReadFirst(path)
	for _, section := range cloudkit.Sections(text) {
		if section.Name == "core" {
			return section.Values["project"]
		}
	}
	return ""
}

// defaultProjects holds the project that gcloud would use, if there is one.
func defaultProjects(source config.Source, env clouds.Env) []string {
	file, _ := readKeyFile(source, env)
	_, active, _ := cloudkit.ReadFirst(filepath.Join(gcloudDir(env), "active_config"))
	name := cmp.Or(env.Variable("CLOUDSDK_ACTIVE_CONFIG_NAME"), strings.TrimSpace(string(active)), "default")
	configured := projectIn(filepath.Join(gcloudDir(env), "configurations", "config_"+name))
	named := env.Variable("GOOGLE_CLOUD_PROJECT", "GOOGLE_PROJECT", "CLOUDSDK_CORE_PROJECT")
	return strings.Fields(cmp.Or(named, file.Project, configured, file.QuotaProject))
}

func detect(env clouds.Env, all bool) []config.Source {
	source := config.Source{Cloud: cloud}
	source.Projects = defaultProjects(source, env)
	if all {
		paths, _ := filepath.Glob(filepath.Join(gcloudDir(env), "configurations", "config_*"))
		for _, path := range paths {
			source.Projects = append(source.Projects, strings.Fields(projectIn(path))...)
		}
		slices.Sort(source.Projects)
		source.Projects = slices.Compact(source.Projects)
	}
	if file, err := readKeyFile(source, env); file.path == "" && err == nil && (!all || len(source.Projects) == 0) {
		return nil
	}
	return []config.Source{source}
}
