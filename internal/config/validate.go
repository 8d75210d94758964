package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var namespacedName = regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9][a-z0-9.-]*$`)

func (c *Config) validate(known []Kind, sourceNodes, terraformNodes []yaml.Node) error {
	if c.Version > FormatVersion {
		return fmt.Errorf("the file has version %d and this poolguard reads up to %d; upgrade poolguard", c.Version, FormatVersion)
	}
	c.Theme = strings.ToLower(c.Theme)
	if !slices.Contains([]string{"", "dark", "light"}, c.Theme) {
		return fmt.Errorf("theme %q is not known; use dark or light", c.Theme)
	}
	for _, receiver := range c.Notify {
		if !variableName.MatchString(receiver.URLEnv) {
			return errors.New("notify: urlEnv takes the name of an environment variable, never the URL itself")
		}
	}
	names := map[string]bool{}
	for i := range c.Sources {
		source := &c.Sources[i]
		source.Cloud = model.Cloud(strings.ToLower(strings.TrimSpace(string(source.Cloud))))
		source.Name = cmp.Or(source.Name, string(source.Cloud))
		kind, err := kindOf(source.Cloud, known)
		err = cmp.Or(err, source.validate())
		if err == nil && names[source.Name] {
			err = fmt.Errorf("two sources are named %q; give one another `name`", source.Name)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", entry(sourceNodes, i).Line, err)
		}
		names[source.Name] = true
		c.Warnings = append(c.Warnings, source.checkKeys(kind, entry(sourceNodes, i))...)
	}
	for i, dir := range c.Terraform {
		if dir.Dir == "" {
			return fmt.Errorf("line %d: a terraform entry needs a `dir`", entry(terraformNodes, i).Line)
		}
	}
	return nil
}

// entry skips empty list items, which the decoder drops.
func entry(nodes []yaml.Node, index int) yaml.Node {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(node yaml.Node) bool { return node.Tag == "!!null" })
	if index < len(nodes) {
		return nodes[index]
	}
	return yaml.Node{Line: 1}
}

func kindOf(cloud model.Cloud, known []Kind) (Kind, error) {
	var names []string
	for _, kind := range known {
		if kind.Cloud == cloud {
			return kind, nil
		}
		names = append(names, string(kind.Cloud))
	}
	return Kind{}, fmt.Errorf("cloud %q is not known; use one of %s", cloud, strings.Join(names, ", "))
}

func (s *Source) validate() error {
	if strings.Contains(s.Name, "/") || s.Name != model.Printable(s.Name) {
		return fmt.Errorf("the name %q cannot be part of a ref; leave out slashes and control characters", s.Name)
	}
	if s.AutoscalerStatus != "" && !namespacedName.MatchString(s.AutoscalerStatus) {
		return fmt.Errorf("autoscalerStatus %q must be a ConfigMap's NAMESPACE/NAME", s.AutoscalerStatus)
	}
	for _, variable := range []string{s.TokenEnv, s.APIKeyEnv} {
		if variable != "" && !variableName.MatchString(variable) {
			return errors.New("tokenEnv and apiKeyEnv take the name of an environment variable, never the secret itself")
		}
	}
	for _, endpoint := range []string{s.Endpoint, s.AuthEndpoint} {
		parsed, err := url.Parse(endpoint)
		isURL := err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
		if endpoint != "" && !isURL {
			return errors.New("an endpoint must be a URL that starts with https:// or http://")
		}
	}
	return nil
}
