package httpjson

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// CleanAddress gives the one form of a base address, however it was typed: no spaces around it, no trailing
// slash or /v1, no default port, and a lower-case host.
func CleanAddress(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if strings.ContainsAny(typed, "@?#") {
		// Not quoted: these are the parts of an address that hold passwords and keys.
		return "", errors.New("expected an address with no user, password, query or fragment")
	}
	u, err := url.Parse(typed)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("expected an address such as http://host:port or https://host, got %q", typed)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	path := strings.TrimRight(u.EscapedPath(), "/")
	for strings.HasSuffix(path, "/v1") || strings.HasSuffix(path, "/V1") {
		path = strings.TrimRight(path[:len(path)-len("/v1")], "/")
	}
	return (&url.URL{Scheme: u.Scheme, Host: host}).String() + path, nil
}

// CleanToken drops the spaces and line ends around a bearer token, and refuses one that cannot be a header.
func CleanToken(typed string) (string, error) {
	token := strings.TrimSpace(typed)
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return "", errors.New("expected one word, got text with a space, a line break or a control character inside it")
	}
	return token, nil
}
