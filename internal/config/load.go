package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/poolguard/poolguard/internal/model"
)

const largestFile = 1 << 20

// DefaultPath is the file that is read without --config. It is never in the
// working directory, where a checked-out file could send a token elsewhere.
func DefaultPath() string {
	if path := os.Getenv("POOLGUARD_CONFIG"); path != "" {
		return path
	}
	dir := UserDir()
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "poolguard", "config.yaml")
}

// UserDir is the user's configuration folder, or empty if there is none.
func UserDir() string {
	if dir, err := os.UserConfigDir(); err == nil && filepath.IsAbs(dir) {
		return dir
	}
	return ""
}

// StateDir is where journals and the history go.
func StateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "poolguard"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder for journals: %w; set XDG_STATE_HOME", err)
	}
	return filepath.Join(home, ".local", "state", "poolguard"), nil
}

// Load reads the file at path, or the default one if path is empty. Only a file
// that nobody named may be missing. known lists the clouds that a source may be.
func Load(path string, known []Kind) (Config, error) {
	named := path != "" || os.Getenv("POOLGUARD_CONFIG") != ""
	path = cmp.Or(path, DefaultPath())
	text, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && !named {
		return Config{}, nil
	}
	if err != nil {
		return Config{}, fmt.Errorf("cannot read the configuration: %w; `"+model.Program+" init` writes a first one", err)
	}
	config, err := Parse(text, known)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	config.notePath(path)
	config.resolvePaths(filepath.Dir(path))
	return config, nil
}

// ReadFile refuses a file of more than 1 MiB.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, largestFile+1))
	if err == nil && len(text) > largestFile {
		err = fmt.Errorf("%s is larger than the limit of 1 MiB", path)
	}
	return text, err
}

// Parse reads and checks the text of a configuration file.
func Parse(text []byte, known []Kind) (Config, error) {
	var config Config
	document, err := Decode(text, &config)
	if err != nil {
		return Config{}, err
	}
	var lines struct{ Sources, Terraform []yaml.Node }
	_ = document.Decode(&lines) // it has just been decoded strictly
	err = config.validate(known, lines.Sources, lines.Terraform)
	return config, err
}

// notePath also puts the file's name before each line number.
func (c *Config) notePath(path string) {
	c.Path = path
	for i, warning := range c.Warnings {
		c.Warnings[i] = path + ": " + warning
	}
	for i, source := range c.Sources {
		if source.Problem != "" {
			c.Sources[i].Problem = path + ": " + source.Problem
		}
	}
}

func (c *Config) resolvePaths(base string) {
	resolve := func(path string) string {
		if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
			if home, err := os.UserHomeDir(); err == nil {
				return filepath.Join(home, rest)
			}
		}
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	for i := range c.Terraform {
		c.Terraform[i].Dir = resolve(c.Terraform[i].Dir)
	}
	for i := range c.Sources {
		c.Sources[i].CredentialsFile = resolve(c.Sources[i].CredentialsFile)
	}
}
