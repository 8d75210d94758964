package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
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
		return Config{}, fmt.Errorf("cannot read the configuration: %w; `poolguard init` writes a first one", err)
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
	if err := Decode(text, &config); err != nil {
		return Config{}, err
	}
	var lines struct{ Sources, Terraform []yaml.Node }
	_ = yaml.Unmarshal(text, &lines) // it has just been decoded strictly
	err := config.validate(known, lines.Sources, lines.Terraform)
	return config, err
}

// Decode reads one YAML document into a struct, and refuses keys that it does not have.
func Decode[T any](text []byte, into *T) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return explain(err, reflect.TypeFor[T]())
	}
	var more yaml.Node
	if decoder.Decode(&more) == nil && len(more.Content) > 0 && more.Content[0].Tag != "!!null" {
		return fmt.Errorf("line %d: a second YAML document would be ignored; remove the --- and merge the two", more.Line)
	}
	return nil
}

var (
	unknownKey = regexp.MustCompile(`(?s)^(line \d+): field (.*) not found in type \w+\.(\w+)$`)
	wrongKind  = regexp.MustCompile("(?s)^(line \\d+): cannot unmarshal \\S+(?: `.*`)? into (.*)$")
)

// explain rewords the decoder's errors, which speak of Go types and quote
// values, of which one could be a secret.
func explain(err error, root reflect.Type) error {
	mistakes, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		if strings.HasPrefix(err.Error(), "yaml: ") {
			return fmt.Errorf("%s; it must be plain YAML, indented with spaces", strings.TrimPrefix(err.Error(), "yaml: "))
		}
		return err
	}
	messages := make([]string, len(mistakes.Errors))
	for i, message := range mistakes.Errors {
		messages[i] = reword(message, root)
	}
	return errors.New(strings.Join(messages, "; "))
}

func reword(message string, root reflect.Type) string {
	if match := unknownKey.FindStringSubmatch(message); match != nil {
		line, key := match[1], match[2]
		keys := keysOf(structNamed(match[3], root))
		advice := model.Suggest(key, keys, "the keys here are "+strings.Join(keys, ", "))
		return fmt.Sprintf("%s: unknown key %q; %s", line, key, advice)
	}
	if match := wrongKind.FindStringSubmatch(message); match != nil {
		return match[1] + ": expected " + kindInWords(match[2])
	}
	return message
}

// structNamed looks for a struct among a type and all that it holds.
func structNamed(name string, within reflect.Type) reflect.Type {
	switch within.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer:
		return structNamed(name, within.Elem())
	case reflect.Struct:
	default:
		return nil
	}
	if within.Name() == name {
		return within
	}
	for field := range within.Fields() {
		if keyOf(field) == "-" {
			continue
		}
		if found := structNamed(name, field.Type); found != nil {
			return found
		}
	}
	return nil
}

func kindInWords(goType string) string {
	switch {
	case strings.HasPrefix(goType, "[]"):
		return "a list, like [a, b]"
	case goType == "bool":
		return "true or false"
	case goType == "int":
		return "a whole number"
	case goType == "string", goType == "model.Cloud", goType == "model.Version", goType == "model.CheckID":
		return "one value, not a list or a map"
	}
	return "a map, like {key: value}"
}

func keysOf(of reflect.Type) []string {
	var keys []string
	for field := range of.Fields() {
		if key := keyOf(field); key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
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
