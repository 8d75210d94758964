package eks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/transport"
)

// loginAge is how soon a change to the shared files is noticed without a refusal.
const loginAge = 10 * time.Minute

// logIn returns settings whose credentials are at hand.
func (c *client) logIn(ctx context.Context) (aws.Config, error) {
	settings, err := c.logins.Get(ctx, struct{}{}, loginAge, func() (aws.Config, error) { return c.load(ctx) })
	if err != nil {
		return settings, err
	}
	if _, err = settings.Credentials.Retrieve(ctx); err == nil {
		return settings, nil
	}
	c.logins.Forget(struct{}{})
	if _, unanswered := errors.AsType[*url.Error](err); unanswered || ctx.Err() != nil {
		return settings, transport.Unanswered(cmp.Or(ctx.Err(), err))
	}
	if _, ran := errors.AsType[*processcreds.ProviderError](err); ran {
		// Its error quotes the program's output, which may be a key.
		return settings, cloudkit.LoggedOut("the profile's credential_process gave no credentials: run it by hand to see why")
	}
	return settings, cloudkit.LoggedOut("no AWS credentials: %s; %s", c.whyNoCredentials(err), c.Login().Hint)
}

// whyNoCredentials leaves out the SDK's words, which may quote a token or a key.
func (c *client) whyNoCredentials(err error) string {
	if refusal, refused := errors.AsType[smithy.APIError](err); refused {
		return "AWS refused the login (" + refusal.ErrorCode() + ")"
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok && !cloudkit.IsContent(unreadable.Path) {
		return unreadable.Error()
	}
	if filesOf(c.source, c.env).usesSSO(c.profileName()) {
		return "the SSO session in ~/.aws/sso/cache has expired or is damaged"
	}
	return "the login's token file or its cache cannot be used"
}

func (c *client) profileName() string {
	return cmp.Or(c.source.Profile, c.env.Variable("AWS_PROFILE"), "default")
}

// environmentKeys is nil for a source that names a login of its own.
func (c *client) environmentKeys() aws.CredentialsProvider {
	if c.source.Profile != "" || c.source.CredentialsFile != "" {
		return nil
	}
	return staticKeys(c.env.Variable("AWS_ACCESS_KEY_ID"), c.env.Variable("AWS_SECRET_ACCESS_KEY"), c.env.Variable("AWS_SESSION_TOKEN"))
}

func staticKeys(id, secret, session string) aws.CredentialsProvider {
	if id == "" || secret == "" {
		return nil
	}
	return credentials.NewStaticCredentialsProvider(id, secret, session)
}

// load takes plain keys as they are, and leaves every other kind of login to the SDK.
func (c *client) load(ctx context.Context) (aws.Config, error) {
	name := cmp.Or(c.source.Profile, c.env.Variable("AWS_PROFILE"))
	files := filesOf(c.source, c.env)
	profile, err := files.profile(cmp.Or(name, "default"))
	if err != nil {
		return aws.Config{}, err
	}
	keys := c.environmentKeys()
	webIdentity := c.source.Profile == "" && c.env.Variable("AWS_WEB_IDENTITY_TOKEN_FILE") != ""
	if keys == nil && !webIdentity && files.usesSSO(c.profileName()) {
		files, err = files.withoutOldKeys(c.profileName())
		if err != nil {
			return aws.Config{}, err
		}
	} else if keys == nil && !webIdentity && profile["role_arn"] == "" {
		keys = staticKeys(profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"])
		if command := profile["credential_process"]; keys == nil && command != "" {
			keys = quietProcess(command)
		}
	}
	if keys == nil && !webIdentity && files.needsMFA(cmp.Or(name, "default")) {
		return aws.Config{}, cloudkit.LoggedOut("the profile needs an MFA code, which poolguard cannot ask for; %s", c.Login().Hint)
	}
	home := cmp.Or(c.env.Variable("AWS_REGION", "AWS_DEFAULT_REGION"), profile["region"])
	ownCA := cmp.Or(c.env.Variable("AWS_CA_BUNDLE"), profile["ca_bundle"]) != ""
	fips := cmp.Or(profile["use_fips_endpoint"], c.env.Variable("AWS_USE_FIPS_ENDPOINT"))
	ownEndpoint := cmp.Or(profile["endpoint_url"], profile["services"], fips)
	switch {
	case keys != nil && !ownCA && ownEndpoint == "":
		return aws.Config{Region: home, Credentials: keys}, nil
	case keys == nil && name != "" && profile == nil:
		const format = "there is no AWS profile %q in %s or %s: correct the name, or run `aws configure`"
		return aws.Config{}, cloudkit.LoggedOut(format, name, files.config, files.credentials)
	case keys == nil && profile == nil && !webIdentity && !c.source.InstanceMetadata:
		return aws.Config{}, errNoCredentials
	}
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithSharedConfigFiles([]string{files.config}), awsconfig.WithSharedCredentialsFiles([]string{files.credentials}),
		awsconfig.WithSharedConfigProfile(c.source.Profile), awsconfig.WithCredentialsProvider(keys),
		awsconfig.WithRegion(cmp.Or(home, cmp.Or(c.source.Regions...))), awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithDefaultsMode(aws.DefaultsModeLegacy), // "auto" would ask the metadata service
	}
	if !ownCA { // the SDK adds a CA bundle only to a client of its own
		options = append(options, awsconfig.WithHTTPClient(transport.ReadsOnly(transport.NewClient(c.env.Base, transport.Policy{}))))
	}
	return c.loadWithSDK(ctx, files, options)
}

var errNoCredentials = cloudkit.LoggedOut("no AWS credentials: name a profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; " +
	"an instance's or a container's role needs instanceMetadata: true")

func (c *client) loadWithSDK(ctx context.Context, files sharedFiles, options []func(*awsconfig.LoadOptions) error) (aws.Config, error) {
	if !c.source.InstanceMetadata {
		options = append(options, awsconfig.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if c.source.Endpoint != "" {
		options = append(options, awsconfig.WithBaseEndpoint(c.source.Endpoint))
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		// The SDK's error may quote any value in the files.
		const format = "the AWS settings in %s or in the environment cannot be used: `aws sts get-caller-identity` says why"
		return settings, cloudkit.LoggedOut(format, files)
	}
	if chain, tells := settings.Credentials.(aws.CredentialProviderSource); tells && !c.source.InstanceMetadata {
		from := chain.ProviderSources()
		if slices.Contains(from, aws.CredentialSourceIMDS) || slices.Contains(from, aws.CredentialSourceHTTP) {
			return settings, errNoCredentials
		}
	}
	return settings, nil
}

// quietProcess runs a credential_process without our terminal.
func quietProcess(command string) aws.CredentialsProvider {
	build := func(ctx context.Context) (*exec.Cmd, error) {
		cmd, err := processcreds.DefaultNewCommandBuilder{Args: []string{command}}.NewCommand(ctx)
		if err == nil {
			cmd.Stdin, cmd.Stderr = nil, nil
		}
		return cmd, err
	}
	return aws.NewCredentialsCache(processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(build)))
}

// network is the transport that carries the profile's CA bundle, if it has one.
func (c *client) network(settings aws.Config) http.RoundTripper {
	if built, ownCA := settings.HTTPClient.(*awshttp.BuildableClient); ownCA && c.env.Base == nil {
		return built.GetTransport()
	}
	return c.env.Base
}

func (c *client) Login() clouds.Login {
	if c.environmentKeys() != nil {
		return cloudkit.Export("new keys as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	name := c.profileName()
	files := filesOf(c.source, c.env)
	if files.needsMFA(name) {
		command := `eval "$(aws configure export-credentials --profile ` + model.ShellWord(name) + ` --format env)"`
		return clouds.Login{Hint: "run `" + command + "`, and leave profile out of the source", NeedsRestart: true}
	}
	profile, _ := files.profile(name)
	if parent := profile["source_profile"]; parent != "" {
		name = parent
		profile, _ = files.profile(name)
	}
	switch {
	case profile["sso_session"]+profile["sso_start_url"] != "":
		return cloudkit.Run("aws", "sso", "login", "--profile", name)
	case profile["login_session"] != "":
		return cloudkit.Run("aws", "login", "--profile", name)
	}
	return cloudkit.Run("aws", "configure", "--profile", name)
}
