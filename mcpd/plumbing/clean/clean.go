// Package clean gives what people type its one form. Like all of plumbing, it is public only because the modules of
// this repository share it, and it may change in any release.
package clean

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
)

// Address gives the one form of a base address, however it was typed: no spaces around it, no trailing
// slash or /v1, no default port, and a lower-case host.
func Address(typed string) (string, error) {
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

// Token drops the spaces and line ends around a bearer token, and refuses one that cannot be a header.
func Token(typed string) (string, error) {
	token := strings.TrimSpace(typed)
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return "", errors.New("expected one word, got text with a space, a line break or a control character inside it")
	}
	return token, nil
}

// McpdAddress is Address for mcpd, which people also type with /api/v1.
func McpdAddress(typed string) (string, error) {
	address, err := Address(typed)
	if base, ok := strings.CutSuffix(address, "/api"); ok && !strings.HasSuffix(base, "/") {
		address = base
	}
	return address, err
}

// FirstList returns the first of the lists that holds a name, without spaces and empty items.
func FirstList(lists ...[]string) (names []string) {
	for _, list := range lists {
		for _, name := range list {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			break
		}
	}
	return names
}
