package digest

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"
)

// minSecret is the shortest value taken from the environment. Masking a shorter
// one would wreck more ordinary text than it protects.
const minSecret = 6

// A hint is what a name says about its value.
type hint int

const (
	noHint hint = iota
	// describes is for a name that says where a secret is or how it is used, such as TOKEN_FILE.
	describes
	// maybeSecret is for a name with an everyday meaning too, such as SORT_KEY. Its value decides.
	maybeSecret
	isSecret
)

// covers reports whether value is a secret under a name that gave h.
func (h hint) covers(value string) bool {
	return (h == isSecret || h == maybeSecret && !ordinaryWords(value)) && !harmless(value)
}

// secretsIn returns the parts of a variable's value that should be masked.
func secretsIn(name hint, value string) []string {
	value = strings.TrimSpace(value)
	var found []string
	if document := any(nil); strings.IndexAny(value, "{[") == 0 && decodeJSON(value, &document) {
		found = secretsInJSON(name, document)
		if name >= maybeSecret && !strings.Contains(value, "\n") {
			found = append(found, value)
		}
		return found
	}
	found = append(loginsIn(value), fieldsIn(value, false)...)
	if name.covers(value) || secretShape(value) {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); !strings.HasPrefix(line, "-----") {
				found = append(found, line)
			}
		}
	}
	return append(found, headersIn(value)...)
}

func decodeJSON(text string, into *any) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into) == nil && decoder.InputOffset() == int64(len(text))
}

// secretsInJSON judges each string as if it were a variable named by its key.
func secretsInJSON(name hint, value any) (found []string) {
	switch value := value.(type) {
	case string:
		return secretsIn(name, value)
	case json.Number:
		return secretsIn(name, string(value))
	case []any:
		for _, item := range value {
			found = append(found, secretsInJSON(name, item)...)
		}
	case map[string]any:
		for key, member := range value {
			inner := judgeName(key)
			// API_KEYS={"stripe": "…"} holds keys, but a service account's project_id is none.
			if inner == noHint && name >= maybeSecret && !strings.HasSuffix(strings.ToLower(key), "id") {
				inner = maybeSecret
			}
			found = append(found, secretsInJSON(inner, member)...)
		}
	}
	return found
}

func judgeName(name string) hint {
	parts := splitWords(name, func(r rune) bool { return !unicode.IsLetter(r) })
	for i, part := range parts {
		parts[i] = strings.ToUpper(part)
	}
	has := func(words ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(words, part) })
	}
	if len(parts) == 0 {
		return noHint
	}
	if name == "PWD" || has("PUBLIC", "PUBLISHABLE") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") || strings.HasSuffix(name, "_EXPIRES_IN") {
		return describes
	}
	most := isSecret
	switch parts[len(parts)-1] {
	case "FILE", "PATH", "DIR", "SOCK", "SOCKET", "NAME", "USER", "USERNAME", "EMAIL", "HOST", "DOMAIN", "ENDPOINT", "REGION",
		"TYPE", "MODE", "METHOD", "PROVIDER", "BACKEND", "HELPER", "ALGORITHM", "PREFIX", "TTL", "TIMEOUT", "LIMIT", "STDIN",
		"EXPIRY", "EXPIRES", "EXPIRATION", "LIFETIME", "AGE", "SECONDS", "MS", "LENGTH", "SIZE", "COUNT", "BUDGET":
		return describes
	case "URL", "URI":
		if !has("WEBHOOK") {
			return describes // its password is found by its shape
		}
	case "FIELD", "COLUMN", "TABLE", "HEADER", "PARAM", "ISSUER", "AUDIENCE", "SCOPE", "STRATEGY", "FORMAT", "POLICY", "STORE", "SOURCE",
		"ENCODING", "ENCODER", "HASHER", "SCHEME", "DRIVER", "CLASS", "LABEL", "SYMBOL", "MANAGER", "ENGINE":
		most = maybeSecret
	}
	switch {
	case has("PASS", "PWD", "PW", "PAT", "CREDS"),
		has("KEY", "KEYS") && has("API", "ACCESS", "PRIVATE", "MASTER", "SIGNING", "ENCRYPTION", "LICENSE", "APP", "AUTH", "JWT"),
		slices.ContainsFunc(parts, endsInSecretWord):
		return most
	case has("KEY", "KEYS", "AUTH", "AUTHORIZATION", "JWT", "COOKIE", "SALT", "WEBHOOK", "SIG", "SIGNATURE"):
		return maybeSecret
	default:
		return noHint
	}
}

func endsInSecretWord(part string) bool {
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE",
		"CREDENTIAL", "CREDENTIALS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"},
		func(word string) bool { return strings.HasSuffix(part, word) })
}

// splitWords splits text at separators, and where camelCase begins a word.
func splitWords(text string, separator func(rune) bool) (words []string) {
	for field := range strings.FieldsFuncSeq(text, separator) {
		start, afterLower := 0, false
		for i, r := range field {
			if afterLower && unicode.IsUpper(r) {
				words, start = append(words, field[start:i]), i
			}
			afterLower = unicode.IsLower(r)
		}
		words = append(words, field[start:])
	}
	return words
}

// ordinaryWords reports whether value reads like an identifier, as created_at, userId or feed:v2 do.
func ordinaryWords(value string) bool {
	const longest, longestWord = 48, 14
	if lower := strings.ToLower(value); len(value) > longest || strings.Contains(lower, "secret") || strings.Contains(lower, "passw") {
		return false
	}
	// A lone letter is a word where it stands apart, as in X-Api-Key, and not where the case changes.
	parts := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("_-.:,/#+ ", r) })
	parts = slices.DeleteFunc(parts, func(part string) bool { return len(part) == 1 || isEverydayNumber(strings.ToLower(part)) })
	return !slices.ContainsFunc(splitWords(strings.Join(parts, " "), unicode.IsSpace), func(word string) bool {
		lower := strings.ToLower(word)
		// Random letters soon change case inside a word, or go on with no vowel.
		oneCase := word[1:] == lower[1:] || word == strings.ToUpper(word)
		consonants := strings.FieldsFunc(strings.ReplaceAll(lower, "ngth", "n"), func(r rune) bool { return strings.ContainsRune("aeiouy", r) })
		return len(word) < 2 || len(word) > longestWord || !oneCase || strings.Trim(lower, "abcdefghijklmnopqrstuvwxyz") != "" ||
			slices.ContainsFunc(consonants, func(run string) bool { return len(run) > 4 })
	})
}

// isEverydayNumber reports whether a word is a small number, a version, a year or a name such as x64.
func isEverydayNumber(word string) bool {
	if len(word) == 4 && (strings.HasPrefix(word, "19") || strings.HasPrefix(word, "20")) {
		word = word[2:]
	}
	return len(word) <= 3 && strings.Trim(word, "v0123456789") == "" ||
		slices.Contains([]string{"x64", "x86", "amd64", "arm64", "utf8", "i18n", "s3", "sha256", "oauth2", "e2e"}, word)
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
