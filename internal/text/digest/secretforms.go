package digest

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

// This file finds credentials inside longer text: connection strings and command lines.

// secretsInCommand returns the secrets that a command line spells out.
func secretsInCommand(command string) []string {
	words := strings.FieldsFunc(command, func(r rune) bool { return unicode.IsSpace(r) || r == '"' || r == '\'' })
	found := slices.Concat(loginsIn(command), headersIn(command))
	for i, word := range words {
		for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune("=:;&|()", r) }) {
			if secretShape(part) {
				found = append(found, part)
			}
		}
		if flag := passwordFlag(path.Base(word)); flag != "" {
			found = append(found, valueOf(flag, words[i+1:]))
		}
		if i == 0 || word[0] == '-' {
			continue
		}
		switch before := words[i-1]; {
		case before == "-u" || before == "--user":
			if _, password, _ := strings.Cut(word, ":"); strings.Trim(password, "0123456789") != "" && !ordinaryWords(password) {
				found = append(found, password)
			}
		case strings.Contains(before, "="):
		case strings.HasPrefix(before, "--") || strings.HasSuffix(before, ":"):
			// The flag may take no value, and the colon may be prose, so the word must look the part.
			if min(judgeName(before), maybeSecret).covers(word) {
				found = append(found, word)
			}
		}
	}
	return append(slices.DeleteFunc(found, isReference), fieldsIn(command, true)...)
}

// passwordFlag returns the one-letter flag by which a well-known client takes a password.
func passwordFlag(program string) string {
	switch program {
	case "mysql", "mysqldump", "mysqladmin", "mariadb", "mariadb-dump", "mongo", "mongosh", "sshpass", "login":
		return "-p"
	case "redis-cli", "valkey-cli":
		return "-a"
	case "sqlcmd":
		return "-P"
	}
	return ""
}

// valueOf returns what a one-letter flag is given among the first words of a command.
func valueOf(flag string, words []string) string {
	const reach = 16
	for i, word := range words[:min(len(words), reach)] {
		value, isFlag := strings.CutPrefix(word, flag)
		switch {
		case isFlag && value != "":
			return strings.TrimRight(value, ";")
		// Alone, the flag may ask for a prompt, with a database's name after it.
		case isFlag && i+1 < len(words) && !ordinaryWords(strings.TrimRight(words[i+1], ";")):
			return strings.TrimRight(words[i+1], ";")
		case isFlag || word == "&&" || word == "||" || word == "|" || strings.HasSuffix(word, ";"):
			return ""
		}
	}
	return ""
}

// isReference reports whether the shell replaces word, or it is a program's code.
func isReference(word string) bool {
	return strings.HasPrefix(word, "$") || strings.Contains(word, "${") || strings.ContainsAny(word, "`()")
}

// withDecoded returns a secret as written, and as a URL's reader would have it.
func withDecoded(secret string) []string {
	if decoded, err := url.PathUnescape(secret); err == nil && decoded != secret {
		return []string{secret, decoded}
	}
	return []string{secret}
}

// loginsIn returns the passwords of the user:password@host forms in text, with or without a scheme.
func loginsIn(text string) (found []string) {
	for word := range strings.FieldsSeq(text) {
		if !strings.Contains(word, "@") {
			continue
		}
		urls := strings.Split(word, "://")
		found = append(found, bareLogin(urls[0]))
		for _, rest := range urls[1:] {
			user, password := urlLogin(rest)
			// A long or random user name with no real password is a token.
			if (len(user) >= 20 || looksRandom(user)) && (password == "" || password == "x-oauth-basic") {
				password = user
			}
			found = append(found, withDecoded(password)...)
		}
	}
	return found
}

// urlLogin reads what follows a URL's scheme.
func urlLogin(rest string) (user, password string) {
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	// People leave a password's slash unescaped. What follows the colon is then no port.
	if _, port, ok := strings.Cut(authority, ":"); at < 0 && ok && strings.Trim(port, "0123456789") != "" {
		at = strings.IndexByte(rest, '@')
	}
	user, password, _ = strings.Cut(rest[:max(at, 0)], ":")
	return user, password
}

// bareLogin returns the password of user:password@address, as Go's SQL drivers
// write it, or of Oracle's user/password@address.
func bareLogin(word string) string {
	at := strings.LastIndexByte(word, '@')
	if at < 0 {
		return ""
	}
	login, address := word[:at], word[at+1:]
	login, oracle := strings.CutPrefix(login, "jdbc:oracle:thin:")
	end := strings.IndexAny(login, ":/")
	if end <= 0 || strings.HasPrefix(address, "sha256:") {
		return ""
	}
	// Packages, paths and mail addresses are written much the same, but in lower case, and with no port or database.
	password := login[end+1:]
	if oracle || looksRandom(password) || login[end] == ':' && strings.ContainsAny(address, ":/(") {
		return password
	}
	return ""
}

func looksRandom(word string) bool {
	return word != strings.ToLower(word) && !ordinaryWords(word) && !strings.Contains(word, "/")
}

// headersIn returns the credentials of Authorization headers, which are often printed without their scheme.
func headersIn(text string) (found []string) {
	for _, scheme := range []string{"Bearer ", "Basic ", "Bearer%20", "Basic%20"} {
		for _, rest := range strings.Split(text, scheme)[1:] {
			if credential := upTo(rest, " \t\n\"',;"); !ordinaryWords(credential) {
				found = append(found, credential)
			}
		}
	}
	return found
}

// fieldsIn returns the values of the secret-looking name=value and "name": value
// fields in text. In a shell's text no space surrounds the =, and a value may be a reference.
func fieldsIn(text string, shell bool) (found []string) {
	for {
		sign := strings.IndexAny(text, "=:")
		if sign < 0 {
			return found
		}
		before, isColon := text[:sign], text[sign] == ':'
		text = text[sign+1:]
		// With a bare name, a colon is YAML's or a header's only if a space follows, and may be prose.
		bare := isColon && !strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, "'")
		if bare && (shell || !strings.HasPrefix(text, " ")) {
			continue
		}
		if isColon || !shell && strings.HasSuffix(before, " ") {
			before, text = strings.TrimRight(before, `"' `), strings.TrimLeft(text, " ")
		}
		lead := strings.TrimRightFunc(before, func(r rune) bool {
			return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_.-", r)
		})
		name := judgeName(before[len(lead):])
		if bare {
			name = min(name, maybeSecret)
		}
		if name < maybeSecret {
			continue
		}
		literal := strings.HasPrefix(text, "'")
		var values []string
		values, text = fieldValue(text, strings.HasSuffix(lead, ";") && !shell)
		for _, value := range values {
			if name.covers(value) && (!shell || literal || !isReference(value)) {
				found = append(found, withDecoded(value)...)
			}
		}
	}
}

// fieldValue returns the readings of the value that text begins with, and the text after it.
// In a list of fields with semicolons between them, a value may hold spaces and ampersands.
func fieldValue(text string, inList bool) (values []string, rest string) {
	if members, ok := strings.CutPrefix(text, "{"); ok && strings.IndexAny(strings.TrimLeft(upTo(members, ":="), " \n"), `"'`) == 0 {
		return nil, text // an object, whose members are fields in their turn
	}
	if kind := strings.IndexAny(`"'{`, text[:min(1, len(text))]); kind >= 0 {
		closer := `"'}`[kind]
		end := 1
		for ; end < len(text) && text[end] != closer; end++ {
			if text[end] == '\\' && end+1 < len(text) {
				end++
			}
		}
		written := text[1:end]
		return []string{written, strings.NewReplacer(`\\`, `\`, `\'`, "'", `\"`, `"`).Replace(written)}, text[end:]
	}
	value := upTo(text, " \t\n;&\"'")
	if inList {
		value = upTo(text, ";\n")
	}
	// A comma is part of the value unless another field follows it.
	if first, more, _ := strings.Cut(value, ","); strings.Contains(strings.TrimRight(more, "="), "=") {
		return append([]string{first}, fieldsIn(strings.ReplaceAll(more, ",", " "), false)...), text[len(value):]
	}
	return []string{value}, text[len(value):]
}

// upTo returns text as far as the first of any of the given bytes.
func upTo(text, ends string) string {
	if end := strings.IndexAny(text, ends); end >= 0 {
		return text[:end]
	}
	return text
}
