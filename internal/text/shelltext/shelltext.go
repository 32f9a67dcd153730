// Package shelltext reads commands as a shell would, to say something about them. It never rewrites one.
package shelltext

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// longest bounds the parser's recursion. A longer command is left unread.
const longest = 16 << 10

// parse returns nil for text that bash would not take either.
func parse(command string) *syntax.File {
	if len(command) > longest {
		return nil
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	return file
}

// BashOnly names the parts of a command that bash understands and a POSIX shell does not.
func BashOnly(command string) (found []string) {
	if file := parse(command); file != nil {
		for node := range syntax.Preorder(file) {
			if what := bashism(node); what != "" && !slices.Contains(found, what) {
				found = append(found, what)
			}
		}
	}
	return found
}

func bashism(node syntax.Node) string {
	switch n := node.(type) {
	case *syntax.Redirect:
		return when(n.Op == syntax.RdrAll || n.Op == syntax.AppAll || n.Op == syntax.WordHdoc, n.Op.String())
	case *syntax.BinaryCmd:
		return when(n.Op == syntax.PipeAll, "|&")
	case *syntax.TestClause:
		return "[["
	case *syntax.ArithmCmd, *syntax.CStyleLoop:
		return "(("
	case *syntax.LetClause:
		return "let"
	case *syntax.ProcSubst:
		return n.Op.String()
	case *syntax.FuncDecl:
		return when(n.RsrvWord, "function")
	case *syntax.DeclClause:
		return when(n.Variant.Value == "declare" || n.Variant.Value == "typeset", n.Variant.Value)
	case *syntax.SglQuoted:
		return when(n.Dollar, "$'…'")
	case *syntax.Assign:
		return when(n.Array != nil, "an array") + when(n.Append && n.Array == nil, "+=")
	case *syntax.ParamExp:
		changesCase := n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "^,")
		return when(n.Repl != nil || n.Slice != nil || n.Index != nil || n.Excl || changesCase, "this form of ${…}")
	case *syntax.CallExpr:
		return bashCall(n.Args)
	}
	return ""
}

func bashCall(args []*syntax.Word) string {
	if len(args) == 0 {
		return ""
	}
	has := func(word string) bool {
		return slices.ContainsFunc(args[1:], func(w *syntax.Word) bool { return w.Lit() == word })
	}
	switch name := args[0].Lit(); {
	case slices.Contains([]string{"source", "shopt", "pushd", "popd", "mapfile", "readarray", "disown"}, name):
		return name
	case name == "set" && has("pipefail"):
		return "pipefail"
	case (name == "[" || name == "test") && has("=="):
		return "== in a test"
	case name == "echo" && len(args) > 1 && args[1].Lit() == "-e":
		return "echo -e"
	}
	return when(slices.ContainsFunc(args, expandsBraces), "{a,b}")
}

func expandsBraces(word *syntax.Word) bool {
	split := *word // SplitBraces replaces the parts, which Preorder can't walk
	return syntax.SplitBraces(&split) && slices.ContainsFunc(split.Parts, func(part syntax.WordPart) bool {
		_, is := part.(*syntax.BraceExp)
		return is
	})
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// preamble holds the commands that set the stage for the one that matters.
var preamble = []string{"cd", "pushd", "export", "set", "source", ".", "echo", "printf", "mkdir", "rm", "trap", "true", ":", "[", "test"}

// wrappers run the command that follows them.
var wrappers = []string{"exec", "env", "nohup", "nice", "time", "sudo", "npx", "bunx"}

// Name returns a short name for what a command does, such as "npm-run-dev".
func Name(command string) string {
	name := "command"
	if file := parse(command); file != nil {
		for node := range syntax.Preorder(file) {
			call, _ := node.(*syntax.CallExpr)
			if call == nil {
				continue
			}
			if words := plainWords(call.Args); len(words) > 0 {
				if name = strings.Join(words, "-"); !slices.Contains(preamble, call.Args[0].Lit()) {
					break
				}
			}
		}
	}
	return name
}

// plainWords returns a program's name, and its first arguments that are words rather than options or values.
func plainWords(args []*syntax.Word) (words []string) {
	const most, longestWord = 3, 20
	for _, arg := range args {
		text := arg.Lit()
		word := path.Base(text)
		if stem := strings.TrimSuffix(word, path.Ext(word)); stem != "" {
			word = stem
		}
		word = strings.ReplaceAll(word, ":", "-")
		odd := strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
		if text == "" || text[0] == '-' || odd || len(word) > longestWord || len(words) == 0 && slices.Contains(wrappers, word) {
			continue
		}
		if words = append(words, word); len(words) == most {
			break
		}
	}
	return words
}
