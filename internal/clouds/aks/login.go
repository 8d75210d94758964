package aks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
	"github.com/poolguard/poolguard/internal/textfile"
	"github.com/poolguard/poolguard/internal/transport"
)

type subscription struct {
	ID, State string
	IsDefault bool
}

// cliSubscriptions returns those that `az login` has left on this machine.
func cliSubscriptions(env clouds.Env) []subscription {
	var profile struct{ Subscriptions []subscription }
	dir := cmp.Or(env.Variable("AZURE_CONFIG_DIR"), filepath.Join(env.Home, ".azure"))
	_, text, _ := cloudkit.ReadFirst(filepath.Join(dir, "azureProfile.json"))
	_ = json.Unmarshal(text, &profile)
	return profile.Subscriptions
}

// subscriptions returns the one that az would use or, with all set, every usable one.
func subscriptions(env clouds.Env, all bool) (ids []string) {
	named := env.Variable("AZURE_SUBSCRIPTION_ID", "ARM_SUBSCRIPTION_ID")
	if named != "" {
		ids = append(ids, named)
	}
	for _, s := range cliSubscriptions(env) {
		if s.ID != named && s.State != "Disabled" && (all || (s.IsDefault && named == "")) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func hasPrincipal(env clouds.Env) bool {
	return env.Variable("AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PATH", "AZURE_FEDERATED_TOKEN_FILE") != ""
}

func detect(env clouds.Env, all bool) []config.Source {
	if !hasPrincipal(env) && len(cliSubscriptions(env)) == 0 {
		return nil
	}
	return []config.Source{{Cloud: cloud, Subscriptions: subscriptions(env, all)}}
}

// credential stands in for the default chain, which asks the metadata service
// before it asks the CLI.
func (c *client) credential(subscription string) (azcore.TokenCredential, error) {
	options := azcore.ClientOptions{
		Transport: transport.ReadsOnly(transport.NewClient(c.env.Base, transport.Policy{})),
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}
	options.Cloud.ActiveDirectoryAuthorityHost = cmp.Or(c.source.AuthEndpoint, c.env.Variable("AZURE_AUTHORITY_HOST"))
	switch {
	case hasPrincipal(c.env):
		credential, err := principal(c.env, options)
		if err != nil && transport.ClassOf(err) != transport.LoggedOut {
			err = cloudkit.LoggedOut("the service principal cannot be used: %v", err)
		}
		return credential, err
	case c.source.InstanceMetadata:
		identity := &azidentity.ManagedIdentityCredentialOptions{ClientOptions: options}
		if id := c.env.Variable("AZURE_CLIENT_ID"); id != "" {
			identity.ID = azidentity.ClientID(id)
		}
		return azidentity.NewManagedIdentityCredential(identity)
	case len(cliSubscriptions(c.env)) > 0:
		// The subscription picks both the tenant and the account, and az takes no tenant beside it.
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{Subscription: subscription})
	}
	return nil, cloudkit.LoggedOut("no Azure credentials (a managed identity needs instanceMetadata: true)")
}

func principal(env clouds.Env, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	tenant := env.Variable("AZURE_TENANT_ID")
	id := env.Variable("AZURE_CLIENT_ID")
	// Discovery would ask the public login service about a private one.
	private := options.Cloud.ActiveDirectoryAuthorityHost != ""
	if tenant == "" || id == "" {
		return nil, errors.New("AZURE_TENANT_ID and AZURE_CLIENT_ID must both be set")
	}
	if secret := env.Variable("AZURE_CLIENT_SECRET"); secret != "" {
		settings := &azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: private}
		return azidentity.NewClientSecretCredential(tenant, id, secret, settings)
	}
	if path := env.Variable("AZURE_CLIENT_CERTIFICATE_PATH"); path != "" {
		if cloudkit.IsContent(path) {
			return nil, cloudkit.NotAPath("AZURE_CLIENT_CERTIFICATE_PATH")
		}
		data, err := textfile.Read(path) // which leaves PKCS #12 as it is
		if err != nil {
			return nil, err
		}
		certificates, key, err := azidentity.ParseCertificates(data, []byte(env.Variable("AZURE_CLIENT_CERTIFICATE_PASSWORD")))
		if err != nil {
			return nil, cloudkit.Malformed(path, "it must hold a certificate and its key")
		}
		settings := &azidentity.ClientCertificateCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: private}
		return azidentity.NewClientCertificateCredential(tenant, id, certificates, key, settings)
	}
	return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{
		ClientOptions: options, DisableInstanceDiscovery: private,
		TenantID: tenant, ClientID: id, TokenFilePath: env.Variable("AZURE_FEDERATED_TOKEN_FILE"),
	})
}

type tokenKey struct{ subscription, scope string }

// tokens are kept for each subscription, since a source's may be in several tenants.
func (c *client) tokens(subscription, scope string) *cloudkit.Tokens {
	key := tokenKey{subscription: strings.ToLower(subscription), scope: scope}
	fetch := func(ctx context.Context) (cloudkit.Token, error) { return c.fetchToken(ctx, key) }
	tokens, _ := c.tokenCaches.LoadOrStore(key, &cloudkit.Tokens{Fetch: fetch})
	return tokens.(*cloudkit.Tokens)
}

func (c *client) fetchToken(ctx context.Context, key tokenKey) (cloudkit.Token, error) {
	if c.source.TokenEnv != "" && key.scope == clusterScope {
		const problem = "the token in tokenEnv does not open an Entra cluster: name a context under clusterContexts"
		return cloudkit.Token{}, cloudkit.LoggedOut(problem)
	}
	if c.source.TokenEnv != "" {
		token, err := c.env.NamedSecret("tokenEnv", c.source.TokenEnv)
		return cloudkit.Token{Value: token}, err
	}
	credential, err := c.credential(key.subscription)
	if err != nil {
		return cloudkit.Token{}, err
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{key.scope}})
	return cloudkit.Token{Value: token.Token, Expires: token.ExpiresOn}, loginError(ctx, err)
}

// loginError leaves out the library's words, which hold the whole answer.
func loginError(ctx context.Context, err error) error {
	refused, _ := errors.AsType[*azidentity.AuthenticationFailedError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return transport.Unanswered(ctx.Err())
	case refused != nil && refused.RawResponse != nil:
		return cloudkit.LoginError(refused.RawResponse.StatusCode, refused.RawResponse.Header)
	}
	return cloudkit.LoggedOut("no token came from the Azure CLI or the login service")
}

func (c *client) Login() clouds.Login {
	switch {
	case c.source.TokenEnv != "":
		return cloudkit.Export("a new token from `az account get-access-token` as " + clouds.ShownName(c.source.TokenEnv))
	case hasPrincipal(c.env), c.source.InstanceMetadata:
		const hint = "check the identity in AZURE_TENANT_ID and AZURE_CLIENT_ID, and its secret"
		return clouds.Login{Hint: hint, NeedsRestart: hasPrincipal(c.env)}
	}
	return cloudkit.Run("az", "login")
}
