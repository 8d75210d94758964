// Package hclfile reads and parses HCL and its JSON form, within limits on size and depth.
package hclfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/poolguard/poolguard/internal/model"
	"github.com/poolguard/poolguard/internal/textfile"
)

// The limits on a configuration. Input past one is refused.
const (
	MaxFileBytes = 8 << 20
	MaxNesting   = 200
	MaxOperators = 10_000
)

// PlaceOf is where a range starts.
func PlaceOf(r hcl.Range) model.Place { return model.Place{File: r.Filename, Line: r.Start.Line} }

// ErrorAt is input that cannot be read, at the start of a range.
func ErrorAt(r hcl.Range, format string, args ...any) error {
	return &model.InputError{Place: PlaceOf(r), Reason: fmt.Sprintf(format, args...)}
}

// ReadText reads a regular file of at most limit bytes, as UTF-8 without a BOM.
func ReadText(path string, limit int64) ([]byte, error) {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	if !info.Mode().IsRegular() {
		return nil, Unreadable(path, errors.New("not a regular file"))
	}
	if info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	defer file.Close()
	return ReadStream(path, file, limit)
}

// ReadStream is ReadText for input that is already open.
func ReadStream(name string, r io.Reader, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, Unreadable(name, err)
	}
	if int64(len(raw)) > limit {
		return nil, tooLarge(name, limit)
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, Unreadable(name, err)
	}
	return text, nil
}

// Unreadable is a file or a directory that cannot be read.
func Unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &model.InputError{Place: model.Place{File: path}, Reason: "cannot be read: " + err.Error(), Err: err}
}

func tooLarge(path string, limit int64) error {
	return &model.InputError{Place: model.Place{File: path}, Reason: fmt.Sprintf("is larger than the limit of %d MiB; split it", limit>>20)}
}

// IsJSON reports whether a file is in the JSON syntax.
func IsJSON(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".json") }

// Parse parses a Terraform file in the syntax that its name tells.
func Parse(path string, text []byte) (*hclsyntax.Body, error) {
	if IsJSON(path) {
		return parseJSON(path, text)
	}
	return ParseNative(path, text)
}

// ParseDocument is Parse for a file that may have arguments at its top, as Terragrunt's do.
func ParseDocument(path string, text []byte) (*hclsyntax.Body, error) {
	if !IsJSON(path) {
		return ParseNative(path, text)
	}
	pairs, err := parseJSONObject(path, text)
	return jsonBody("", pairs), err
}

// ParseNative parses a file in HCL's own syntax.
func ParseNative(path string, text []byte) (*hclsyntax.Body, error) {
	if bytes.IndexByte(text[:min(len(text), 512)], 0) >= 0 {
		return nil, ErrorAt(hcl.Range{Filename: path}, "is not text; if it is encrypted, as by git-crypt, unlock it first")
	}
	heredocs := largeHeredocs(text)
	if len(heredocs) == 0 {
		return parseAsWritten(path, text)
	}
	body, err := parseAsWritten(path, blankOut(text, heredocs))
	if err == nil && putBack(body, heredocs) {
		return body, nil
	}
	// What looked like a heredoc may have been in a comment. Only HCL can tell, which is slow.
	if err != nil && len(text) > longestPiece {
		return nil, err
	}
	return parseAsWritten(path, text)
}

func parseAsWritten(path string, text []byte) (*hclsyntax.Body, error) {
	if err := checkDepth(path, text); err != nil {
		return nil, err
	}
	file, diags := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, syntaxError(path, diags)
	}
	return file.Body.(*hclsyntax.Body), nil
}

var quotedWord = regexp.MustCompile(`["'][^"' ]*[\pL\d]`)

// syntaxError reports the first problem. Details that quote the input are left
// out, since a variables file may hold secrets.
func syntaxError(path string, diags hcl.Diagnostics) error {
	first := diags[0]
	at := hcl.Range{Filename: path}
	if first.Subject != nil {
		at = *first.Subject
	}
	if first.Detail == "" || quotedWord.MatchString(first.Detail) {
		return ErrorAt(at, "%s; fix the syntax there", first.Summary)
	}
	return ErrorAt(at, "%s: %s", first.Summary, strings.Join(strings.Fields(first.Detail), " "))
}
