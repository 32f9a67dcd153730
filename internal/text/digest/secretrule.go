package digest

import (
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// minSecret is the shortest value taken from the environment. Masking a shorter
// one would wreck more ordinary text than it protects.
const minSecret = 6

// secretsIn returns the parts of a variable's value that should be masked.
func secretsIn(name, value string) []string {
	value = strings.TrimSpace(value)
	found := passwordsIn(value)
	if secretName(name) && !harmless(value) || secretShape(value) {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "-----") {
				found = append(found, line)
			}
		}
		// A header's credential is often printed without its scheme.
		if scheme, rest, _ := strings.Cut(value, " "); scheme == "Bearer" || scheme == "Basic" {
			found = append(found, rest)
		}
	}
	return slices.DeleteFunc(found, func(s string) bool { return len(s) < minSecret || commonWord(s) })
}

func secretName(name string) bool {
	name = strings.ToUpper(name)
	parts := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	if len(parts) == 0 || name == "PWD" || slices.Contains(parts, "PUBLIC") || slices.Contains(parts, "PUBLISHABLE") {
		return false
	}
	// These say where a secret is or how it is used. The password of a URL is
	// found by its shape.
	switch last := parts[len(parts)-1]; last {
	case "FILE", "PATH", "DIR", "SOCK", "SOCKET", "NAME", "USER", "USERNAME", "HOST", "DOMAIN", "ENDPOINT", "REGION",
		"TYPE", "MODE", "METHOD", "PROVIDER", "BACKEND", "HELPER", "ALGORITHM", "PREFIX", "TTL", "TIMEOUT", "LIMIT":
		return false
	case "URL", "URI":
		return slices.Contains(parts, "WEBHOOK")
	}
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return slices.ContainsFunc(parts, func(part string) bool {
		switch part {
		case "KEY", "KEYS", "PASS", "PWD", "PW", "AUTH", "AUTHORIZATION", "PAT", "JWT", "COOKIE", "SALT", "WEBHOOK", "CREDS":
			return true
		}
		return slices.ContainsFunc([]string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE",
			"CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"},
			func(word string) bool { return strings.HasSuffix(part, word) })
	})
}

// harmless reports whether value is a path, whatever its variable is called.
func harmless(value string) bool {
	if strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../") || strings.HasPrefix(value, "~/") ||
		len(value) > 3 && value[1:3] == `:\` {
		return true
	}
	// One base64 key in 64 starts with a slash too, but hardly ever with a
	// directory that is one short word.
	top, _, nested := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return strings.HasPrefix(value, "/") && nested && len(top) >= 3 && len(top) <= 12 &&
		strings.TrimLeft(top[1:], "abcdefghijklmnopqrstuvwxyz-_.") == "" && !strings.ContainsAny(value, "+=")
}

// commonWord reports whether value is a setting or a well-known placeholder,
// which output also uses in its ordinary sense.
func commonWord(value string) bool {
	switch strings.ToLower(value) {
	case "enabled", "disabled", "default", "required", "optional", "undefined", "development", "production",
		"localhost", "password", "secret", "example", "postgres", "testing":
		return true
	}
	return false
}

// secretShape reports whether value is a credential by its looks alone.
func secretShape(value string) bool {
	if strings.Contains(value, "PRIVATE KEY-----") {
		return true
	}
	if len(value) < 20 || strings.ContainsAny(value, " \n") {
		return false
	}
	return slices.ContainsFunc([]string{"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "sk-", "sk_live_",
		"sk_test_", "rk_live_", "xoxb-", "xoxp-", "AKIA", "AIza", "pypi-", "eyJ"},
		func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}

// passwordsIn returns the passwords of the URLs in value, and the values of
// secret-looking fields, as in a query or a connection string.
func passwordsIn(value string) (found []string) {
	add := func(s string) {
		found = append(found, s)
		if decoded, err := url.PathUnescape(s); err == nil {
			found = append(found, decoded)
		}
	}
	for _, rest := range strings.Split(value, "://")[1:] {
		if end := strings.IndexAny(rest, "/ \n"); end >= 0 {
			rest = rest[:end]
		}
		if at := strings.LastIndexByte(rest, '@'); at >= 0 {
			// A long user name with no password is a token.
			if user, password, ok := strings.Cut(rest[:at], ":"); ok {
				add(password)
			} else if len(user) >= 20 {
				add(user)
			}
		}
	}
	for _, field := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("?&; \n", r) }) {
		if name, v, ok := strings.Cut(field, "="); ok && v != "" && secretName(name) && !harmless(v) {
			add(strings.Trim(v, `"'`))
		}
	}
	return found
}
