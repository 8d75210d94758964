package ionos

import (
	"cmp"
	"encoding/json"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
)

type login struct {
	Token, Username, Password string
	endpoint                  string
}

func (l login) usable() bool { return l.Token != "" || (l.Username != "" && l.Password != "") }

// tokenFirst keeps the SDK from sending a password beside a token.
func (l login) tokenFirst() login {
	if l.Token != "" {
		l.Username, l.Password = "", ""
	}
	return l
}

// cliFile is ionosctl's configuration.
type cliFile struct {
	path           string
	CurrentProfile string `yaml:"currentProfile"`
	Profiles       []cliProfile
	Environments   []struct {
		Name     string
		Products []struct {
			Name      string
			Endpoints []struct{ Name string }
		}
	}
}

type cliProfile struct {
	Name, Environment string
	Credentials       login
}

// environmentLogin is empty for a source that names a login of its own.
func environmentLogin(source config.Source, env clouds.Env) login {
	if source.Profile != "" || source.CredentialsFile != "" {
		return login{}
	}
	return login{Token: env.Variable("IONOS_TOKEN"), Username: env.Variable("IONOS_USERNAME"), Password: env.Variable("IONOS_PASSWORD")}
}

func findLogin(source config.Source, env clouds.Env) (login, error) {
	if source.TokenEnv != "" {
		token, err := env.NamedSecret("tokenEnv", source.TokenEnv)
		return login{Token: token}, err
	}
	if found := environmentLogin(source, env); found.usable() {
		return found.tokenFirst(), nil
	}
	file, err := readCLIFile(source, env)
	if err != nil {
		return login{}, err
	}
	named := cmp.Or(source.Profile, env.Variable("IONOS_CURRENT_PROFILE"))
	wanted := cmp.Or(named, file.CurrentProfile)
	for _, profile := range file.Profiles {
		if profile.Name == wanted && profile.Credentials.usable() {
			profile.Credentials.endpoint = file.endpoint(profile.Environment)
			return profile.Credentials.tokenFirst(), nil
		}
	}
	if file.path != "" && named == "" {
		// In a damaged file, the profile's name may have run into a secret.
		return login{}, cloudkit.LoggedOut("%s has no credentials for its current profile: run `ionosctl login`", file.path)
	}
	if file.path != "" {
		const format = "%s has no credentials for profile %q: name another profile, or run `ionosctl login`"
		return login{}, cloudkit.LoggedOut(format, file.path, wanted)
	}
	return login{}, cloudkit.LoggedOut("no IONOS credentials: set IONOS_TOKEN, or run `ionosctl login`")
}

func readCLIFile(source config.Source, env clouds.Env) (file cliFile, err error) {
	paths := []string{
		filepath.Join(env.ConfigDir, "ionosctl", "config.yaml"), env.Variable("IONOS_CONFIG_FILE"),
		filepath.Join(env.ConfigDir, "ionosctl", "config.json"), filepath.Join(env.Home, ".ionos", "config"),
	}
	if source.CredentialsFile != "" {
		paths = []string{source.CredentialsFile}
	}
	var text []byte
	file.path, text, err = cloudkit.ReadFirst(paths...)
	if err != nil {
		return file, err
	}
	if file.path == "" && source.CredentialsFile != "" {
		return file, cloudkit.LoggedOut("%s does not exist: correct credentialsFile", source.CredentialsFile)
	}
	var legacy struct {
		Token    string `json:"userdata.token"`
		Username string `json:"userdata.name"`
		Password string `json:"userdata.password"`
	}
	if json.Unmarshal(text, &legacy) == nil && legacy.Token+legacy.Password != "" {
		file.Profiles = []cliProfile{{Credentials: login{Token: legacy.Token, Username: legacy.Username, Password: legacy.Password}}}
	} else if yaml.Unmarshal(text, &file) != nil {
		return file, cloudkit.Malformed(file.path, "run `ionosctl login` to write it again")
	}
	return file, nil
}

func (f cliFile) endpoint(environment string) string {
	for _, e := range f.Environments {
		for _, product := range e.Products {
			if e.Name == environment && product.Name == "cloud" && len(product.Endpoints) > 0 {
				return product.Endpoints[0].Name
			}
		}
	}
	return ""
}

func detect(env clouds.Env, all bool) (sources []config.Source) {
	plain := config.Source{Cloud: cloud}
	inEnvironment := environmentLogin(plain, env).usable()
	file, _ := readCLIFile(plain, env)
	if !all || len(file.Profiles) < 2 {
		if inEnvironment || file.path != "" {
			sources = append(sources, plain)
		}
		return sources
	}
	if inEnvironment {
		sources = append(sources, plain)
	}
	for _, profile := range file.Profiles {
		sources = append(sources, config.Source{Cloud: cloud, Name: "ionos-" + profile.Name, Profile: profile.Name})
	}
	return sources
}

func (c *client) Login() clouds.Login {
	if c.source.TokenEnv != "" || environmentLogin(c.source, c.env).usable() {
		variable := cmp.Or(clouds.ShownName(c.source.TokenEnv), "IONOS_TOKEN")
		return cloudkit.Export("a new token from `ionosctl token generate` as " + variable)
	}
	return cloudkit.Run("ionosctl", "login")
}
