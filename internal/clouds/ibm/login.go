package ibm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/IBM/go-sdk-core/v5/core"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/transport"
)

var (
	keyVariables   = []string{"IC_API_KEY", "IBMCLOUD_API_KEY"}
	tokenVariables = []string{"IC_IAM_TOKEN", "IBMCLOUD_IAM_TOKEN"}
)

// login is one way in. Its exported fields are those of the CLI's file.
type login struct {
	apiKey                                 string
	IAMToken, IAMRefreshToken, IAMEndpoint string
}

func findLogin(source config.Source, env clouds.Env) (found login, err error) {
	if source.APIKeyEnv != "" {
		found.apiKey, err = env.NamedSecret("apiKeyEnv", source.APIKeyEnv)
		return found, err
	}
	found = environmentLogin(source, env)
	if found != (login{}) {
		return found, nil
	}
	home := cmp.Or(env.Variable("IBMCLOUD_HOME"), env.Home)
	paths := []string{filepath.Join(home, ".ibmcloud", "config.json"), filepath.Join(home, ".bluemix", "config.json")}
	if dir := env.Variable("IBMCLOUD_CONFIG_HOME"); dir != "" {
		paths = []string{filepath.Join(dir, "config.json")}
	}
	if source.CredentialsFile != "" {
		paths = []string{source.CredentialsFile}
	}
	path, text, err := cloudkit.ReadFirst(paths...)
	switch {
	case err != nil:
	case path != "" && json.Unmarshal(text, &found) != nil:
		err = cloudkit.Malformed(path, "it is not the IBM Cloud CLI's JSON")
	case found.IAMToken+found.IAMRefreshToken == "":
		err = cloudkit.LoggedOut("no IBM Cloud credentials in IC_API_KEY or %s", paths[0])
	}
	return found, err
}

func environmentLogin(source config.Source, env clouds.Env) login {
	if source.CredentialsFile != "" {
		return login{}
	}
	return login{
		apiKey:          env.Variable(keyVariables...),
		IAMToken:        env.Variable(tokenVariables...),
		IAMRefreshToken: env.Variable("IC_IAM_REFRESH_TOKEN", "IBMCLOUD_IAM_REFRESH_TOKEN"),
	}
}

func (c *client) fetchToken(ctx context.Context) (cloudkit.Token, error) {
	found, err := findLogin(c.source, c.env)
	if err != nil || found.apiKey+found.IAMRefreshToken == "" {
		return cloudkit.Token{Value: strings.TrimPrefix(found.IAMToken, "Bearer ")}, err
	}
	// The library takes no context, and its errors quote the answer. So the
	// outcome is taken from the transport.
	failure := cloudkit.LoggedOut("the API key is malformed: look for stray quotes or braces")
	plain := transport.NewClient(c.env.Base, transport.Policy{})
	send := transport.Func(func(request *http.Request) (*http.Response, error) {
		response, err := plain.Do(request.WithContext(transport.Reading(ctx)))
		if err != nil {
			failure = transport.Unanswered(err)
			return nil, err
		}
		failure = cloudkit.LoginError(response.StatusCode, response.Header)
		return response, nil
	})
	iam := &core.IamAuthenticator{
		ApiKey: found.apiKey, URL: cmp.Or(c.source.AuthEndpoint, c.env.Variable("IBMCLOUD_IAM_API_ENDPOINT"), found.IAMEndpoint),
		Client: &http.Client{CheckRedirect: plain.CheckRedirect, Transport: send},
	}
	if found.apiKey == "" {
		iam.RefreshToken, iam.ClientId, iam.ClientSecret = found.IAMRefreshToken, "bx", "bx" // the CLI's public client
	}
	if iam.Validate() != nil {
		return cloudkit.Token{}, failure
	}
	answer, err := iam.RequestToken()
	if err != nil || answer.AccessToken == "" {
		return cloudkit.Token{}, failure
	}
	return cloudkit.Token{Value: answer.AccessToken, Expires: time.Now().Add(time.Duration(answer.ExpiresIn) * time.Second)}, nil
}

func (c *client) Login() clouds.Login {
	if c.source.APIKeyEnv != "" || environmentLogin(c.source, c.env) != (login{}) {
		variable := cmp.Or(clouds.ShownName(c.source.APIKeyEnv), "IC_API_KEY")
		return cloudkit.Export("a new API key from `ibmcloud iam api-key-create` as " + variable)
	}
	return cloudkit.Run("ibmcloud", "login")
}

func detect(env clouds.Env, _ bool) []config.Source {
	source := config.Source{Cloud: cloud}
	if _, err := findLogin(source, env); err != nil {
		return nil
	}
	return []config.Source{source}
}
