package transport

import (
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const (
	largestErrorBody = 1 << 20
	// shortestSecret keeps a placeholder such as "x" from garbling a message.
	shortestSecret = 6
)

var (
	secretHeaders = []string{"X-Amz-Security-Token", "X-Auth-Refresh-Token"}
	secretFields  = []string{
		"apikey", "assertion", "client_assertion", "client_secret", "refresh_token", "subject_token", "WebIdentityToken",
	}
	// masked matches what mask leaves of a secret.
	masked = regexp.MustCompile(`\*{6,}`)
)

// maskErrorBody overwrites the request's secrets in the body of an error reply,
// before any SDK can quote it.
func maskErrorBody(request *http.Request, response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, largestErrorBody))
	_ = response.Body.Close()
	if err != nil {
		return err
	}
	secrets := secretsOf(request)
	if response.Request != nil {
		// A transport below ours may have added the token.
		secrets = append(secrets, secretsOf(response.Request)...)
	}
	response.Body = io.NopCloser(strings.NewReader(mask(string(body), secrets)))
	return nil
}

// mask keeps the text's length, so that a protobuf body still decodes.
func mask(text string, secrets []string) string {
	for _, secret := range secrets {
		if len(secret) < shortestSecret {
			continue
		}
		for _, spelling := range spellings(secret) {
			text = strings.ReplaceAll(text, spelling, strings.Repeat("*", len(spelling)))
		}
	}
	return text
}

// spellings returns the secret as a URL, JSON, XML or plain text would quote it.
func spellings(secret string) []string {
	encoded, _ := json.Marshal(secret)
	inJSON := string(encoded[1 : len(encoded)-1])
	return []string{
		url.QueryEscape(secret), strings.ReplaceAll(inJSON, "/", `\/`), strings.ReplaceAll(inJSON, "=", `\u003d`),
		inJSON, html.EscapeString(secret), secret,
	}
}

func secretsOf(request *http.Request) []string {
	_, credential, _ := strings.Cut(request.Header.Get("Authorization"), " ")
	_, password, _ := request.BasicAuth()
	secrets := []string{credential, password}
	for _, name := range secretHeaders {
		secrets = append(secrets, request.Header.Get(name))
	}
	form := formOf(request)
	for _, name := range secretFields {
		secrets = append(secrets, form.Get(name))
	}
	return secrets
}

// formOf returns the form that a login sends, or nil.
func formOf(request *http.Request) url.Values {
	if request.GetBody == nil || !strings.HasPrefix(request.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		return nil
	}
	body, err := request.GetBody()
	if err != nil {
		return nil
	}
	defer body.Close()
	text, _ := io.ReadAll(body)
	form, _ := url.ParseQuery(string(text))
	return form
}

// maskError covers a reply that is not HTTP, whose first line the error quotes.
func maskError(request *http.Request, err error) error {
	text := mask(err.Error(), secretsOf(request))
	if text == err.Error() {
		return err
	}
	return errors.New(redacted(text))
}

func redacted(text string) string { return masked.ReplaceAllLiteralString(text, "[redacted]") }
