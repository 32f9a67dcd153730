package compose

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Command is the "docker compose up" in a process's shell text.
type Command struct {
	// Prefix is shell text that runs Compose on the same project, once a verb is added.
	Prefix string `json:"prefix"`
	// Services are those that it names, as words of the shell. With none, it starts all.
	Services []string `json:"services,omitempty"`
	// NoDeps says that what they depend on is not started.
	NoDeps bool `json:"no_deps,omitempty"`
}

// The options that take the next word as their value.
var (
	dockerOptions  = strings.Fields("-c --context -H --host --config -l --log-level --tlscacert --tlscert --tlskey")
	composeOptions = strings.Fields("-f --file -p --project-name --profile --env-file --project-directory --ansi --parallel --progress")
	upOptions      = strings.Fields("--attach --no-attach --exit-code-from --pull --scale -t --timeout --wait-timeout")
)

// longest bounds the parser's recursion. A longer command is left unread.
const longest = 16 << 10

// Find returns the first "compose up" of shell text. It doesn't look into scripts, functions, loops or conditions.
func Find(text string) (Command, bool) {
	if len(text) > longest || !strings.Contains(text, "compose") {
		return Command{}, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return Command{}, false
	}
	return (&finder{text: text}).in(file.Stmts...)
}

type finder struct {
	text string
	// setUp holds the statements so far that change the directory or the environment.
	setUp []string
}

func (f *finder) source(node syntax.Node) string {
	return f.text[node.Pos().Offset():node.End().Offset()]
}

func (f *finder) in(statements ...*syntax.Stmt) (c Command, found bool) {
	for _, statement := range statements {
		switch node := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			c, found = f.in(node.X, node.Y)
		case *syntax.Block:
			c, found = f.in(node.Stmts...)
		case *syntax.Subshell:
			c, found = (&finder{f.text, slices.Clone(f.setUp)}).in(node.Stmts...)
		case *syntax.DeclClause:
			f.setUp = append(f.setUp, f.source(node))
		case *syntax.CallExpr:
			if len(node.Args) == 0 || slices.Contains([]string{"cd", "pushd", "popd", ".", "source", "set", "unset"}, node.Args[0].Lit()) {
				f.setUp = append(f.setUp, f.source(node))
			} else {
				c, found = f.inCall(node)
			}
		}
		if found {
			break
		}
	}
	return c, found
}

func (f *finder) inCall(call *syntax.CallExpr) (Command, bool) {
	var prefix, words []string
	for _, assignment := range call.Assigns {
		prefix = append(prefix, f.source(assignment))
	}
	for _, word := range call.Args {
		words = append(words, f.source(word))
	}
	for len(words) > 0 && slices.Contains([]string{"exec", "command", "nohup"}, words[0]) {
		words = words[1:]
	}
	verb, isCompose := verbOf(words)
	if !isCompose || verb >= len(words) || unquoted(words[verb]) != "up" || slices.Contains(words, "--dry-run") {
		return Command{}, false
	}
	c := Command{Prefix: strings.Join(append(f.setUp, strings.Join(append(prefix, words[:verb]...), " ")), " && ")}
	c.NoDeps = slices.Contains(words[verb:], "--no-deps")
	for i := skipOptions(words, verb+1, upOptions); i < len(words); i = skipOptions(words, i+1, upOptions) {
		c.Services = append(c.Services, words[i])
	}
	return c, true
}

// verbOf returns where Compose's verb stands among a command's words.
func verbOf(words []string) (at int, isCompose bool) {
	if len(words) > 0 && (words[0] == "env" || words[0] == "sudo") {
		for at = 1; at < len(words) && (strings.HasPrefix(words[at], "-") || strings.Contains(words[at], "=")); {
			at++
		}
	}
	if at == len(words) {
		return 0, false
	}
	switch strings.TrimSuffix(path.Base(unquoted(words[at])), ".exe") {
	case "docker":
		if at = skipOptions(words, at+1, dockerOptions); at >= len(words) || unquoted(words[at]) != "compose" {
			return 0, false
		}
	case "docker-compose":
	default:
		return 0, false
	}
	// A variable in this place holds options, as in "docker compose $FILES up".
	for at = skipOptions(words, at+1, composeOptions); at < len(words) && strings.HasPrefix(unquoted(words[at]), "$"); {
		at = skipOptions(words, at+1, composeOptions)
	}
	return at, true
}

// skipOptions returns the place of the first word from at on that is neither an option nor its value.
func skipOptions(words []string, at int, withValue []string) int {
	for ; at < len(words) && strings.HasPrefix(unquoted(words[at]), "-"); at++ {
		if slices.Contains(withValue, unquoted(words[at])) {
			at++
		}
	}
	return at
}

func unquoted(word string) string { return strings.Trim(word, `"'`) }

// names reports whether the command names a service itself.
func (c Command) names(service string) bool {
	return slices.ContainsFunc(c.Services, func(word string) bool { return unquoted(word) == service })
}
