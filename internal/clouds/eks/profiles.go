package eks

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/poolguard/poolguard/internal/clouds"
	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/config"
)

// sharedFiles are the paths of the AWS CLI's two files.
type sharedFiles struct{ config, credentials string }

func filesOf(source config.Source, env clouds.Env) sharedFiles {
	if source.CredentialsFile != "" {
		return sharedFiles{credentials: source.CredentialsFile}
	}
	return sharedFiles{
		config:      cmp.Or(env.Variable("AWS_CONFIG_FILE"), filepath.Join(env.Home, ".aws", "config")),
		credentials: cmp.Or(env.Variable("AWS_SHARED_CREDENTIALS_FILE"), filepath.Join(env.Home, ".aws", "credentials")),
	}
}

// profiles merges both files, by profile name and then by key.
func (f sharedFiles) profiles() (map[string]map[string]string, error) {
	profiles := map[string]map[string]string{}
	for _, path := range []string{f.config, f.credentials} {
		_, text, err := cloudkit.ReadFirst(path)
		if err != nil {
			return nil, err
		}
		for _, section := range cloudkit.Sections(text) {
			name, isProfile := strings.CutPrefix(section.Name, "profile ")
			if !isProfile && path == f.config && name != "default" {
				continue
			}
			name = strings.TrimSpace(name)
			if profiles[name] == nil {
				profiles[name] = map[string]string{}
			}
			maps.Copy(profiles[name], section.Values)
		}
	}
	return profiles, nil
}

// profile is nil if there is none of that name.
func (f sharedFiles) profile(name string) (map[string]string, error) {
	profiles, err := f.profiles()
	return profiles[name], err
}

// needsMFA follows the chain of source profiles, which may be a loop.
func (f sharedFiles) needsMFA(name string) bool {
	profiles, _ := f.profiles()
	for range profiles {
		profile := profiles[name]
		if profile["role_arn"] != "" && profile["mfa_serial"] != "" {
			return true
		}
		name = profile["source_profile"]
	}
	return false
}

func (f sharedFiles) String() string {
	if f.config == "" || f.credentials == "" {
		return f.config + f.credentials
	}
	return f.config + ", " + f.credentials
}

// first returns the profile at the start of a chain of roles, which gives the first credentials.
func (f sharedFiles) first(name string) map[string]string {
	profiles, _ := f.profiles()
	for range profiles {
		if profiles[name]["role_arn"] != "" {
			name = cmp.Or(profiles[name]["source_profile"], name)
		}
	}
	return profiles[name]
}

func (f sharedFiles) usesSSO(name string) bool {
	profile := f.first(name)
	return profile["sso_account_id"] != "" && profile["sso_role_name"] != ""
}

// withoutOldKeys hides the keys of a profile that uses SSO. The SDK would prefer them, and the AWS CLI does not.
func (f sharedFiles) withoutOldKeys(name string) (sharedFiles, error) {
	if f.first(name)["aws_access_key_id"] == "" {
		return f, nil
	}
	alone := sharedFiles{config: f.config}
	if !alone.usesSSO(name) || alone.first(name)["aws_access_key_id"] != "" {
		return f, cloudkit.LoggedOut("profile %q has keys beside its SSO settings in %s: remove aws_access_key_id there", name, f)
	}
	return alone, nil
}

func detect(env clouds.Env, all bool) (sources []config.Source) {
	profiles, _ := filesOf(config.Source{}, env).profiles()
	inEnvironment := env.Variable("AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE") != ""
	home := env.Variable("AWS_REGION", "AWS_DEFAULT_REGION")
	if inEnvironment || (!all && (env.Variable("AWS_PROFILE") != "" || profiles["default"] != nil)) {
		sources = append(sources, config.Source{Cloud: cloud, Regions: strings.Fields(home)})
	}
	if all {
		for _, name := range slices.Sorted(maps.Keys(profiles)) {
			region := cmp.Or(profiles[name]["region"], home)
			sources = append(sources, config.Source{Cloud: cloud, Name: "eks-" + name, Profile: name, Regions: strings.Fields(region)})
		}
	}
	return sources
}
