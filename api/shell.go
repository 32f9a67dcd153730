package api

import "strings"

// Text returns the command as shell text: Command, else Args with the quotes that they need.
func (s Spec) Text() string {
	if s.Command != "" {
		return s.Command
	}
	words := make([]string, len(s.Args))
	for i, arg := range s.Args {
		words[i] = ShellWord(arg)
	}
	return strings.Join(words, " ")
}

// ShellWord quotes a word for a POSIX shell, if it needs that.
func ShellWord(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=@%+,"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
