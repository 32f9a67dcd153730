package rank

import (
	"bytes"
	"strings"
	"sync"

	"github.com/tend/tend/internal/text/match"
)

// foreignPaths are parts of the paths of libraries, runtimes and test runners.
var foreignPaths = sync.OnceValue(func() *match.Set {
	return match.NewSet([]string{
		"node_modules", "node:", "(internal/", "at internal/", "<anonymous>)", "(native)", "site-packages", "dist-packages", "/lib/python", "<frozen ",
		"/usr/lib", "/usr/local/", "/usr/include", "/gems/", "/vendor/", "/rustc/", "/.cargo/", " std::", " core::", "/pkg/mod/",
		"runtime/", "testing/testing.go", "at java.", "at jdk.", "at sun.", "at scala.", "at org.junit", "at org.apache", "at org.gradle", "at System.",
		"(Native Method)", "at sbt.", "at org.codehaus.", "at org.springframework.", "at org.testng.", "at org.scalatest.", "clojure.", " eunit_",
	}, false)
})

// meaning is what a word shows, by where it stands.
type meaning struct {
	anywhere signal
	leading  signal // as one of the first two words
	counted  signal // right after or before a number
}

// vocabulary holds words in lower case, and pairs of words with a space between them.
var vocabulary = sync.OnceValue(func() map[uint64]meaning {
	words := make(map[uint64]meaning)
	add := func(m meaning, list string) {
		for phrase := range strings.SplitSeq(list, ",") {
			var hash uint64
			for word := range strings.FieldsSeq(phrase) {
				hash = pair(hash, hashWord([]byte(word)))
			}
			old := words[hash]
			words[hash] = meaning{old.anywhere | m.anywhere, old.leading | m.leading, old.counted | m.counted}
		}
	}
	add(meaning{anywhere: compares}, `expected, expect, expecting, expects, actual, got, want, wanted, received, but, assert, assertion,
		equal, equals, mismatch, mismatched, differ, differs`)
	add(meaning{leading: compares}, `left, right, diff`)
	add(meaning{anywhere: complains}, `not, no such, cannot, can t, couldn, doesn, didn, isn, unable, missing, invalid, unknown, undefined,
		undeclared, unresolved, unexpected, unsupported, unrecognized, unused, illegal, incorrect, incompatible, must, wrong, bad, broken, denied,
		refused, timeout, timed out, exceeded, conflict, violation, violates, crashed, killed, problem, problems, issues, never, already in`)
	add(meaning{leading: complains}, `no`)
	add(meaning{anywhere: warning}, `warning, warnings, warn, deprecated, deprecation, deprecationwarning`)
	add(meaning{anywhere: passing}, `passed, success, successful, successfully, succeeded, skipped, skipping`)
	add(meaning{leading: passing}, `ok, pass, skip`)
	add(meaning{leading: progress}, `downloading, downloaded, download, fetching, fetched, installing, installed, compiling, compiled, building,
		built, collecting, resolving, unpacking, preparing, selecting, setting up, extracting, cloning, checking, copying, creating, created,
		generating, generated, linking, loading, processing, reading, writing, updating, using, adding, added, removing, entering, leaving,
		starting, running, executing, testing, pulling, receiving, restoring, requirement already, cc, cxx`)
	add(meaning{counted: summary}, `passed, passing, failed, failing, failure, failures, error, errors, problem, problems, tests, examples,
		assertions, subtest, subtests, specs, offenses, skipped, pending`)
	add(meaning{anywhere: status}, `exit code, exit status, exited, non zero, error code, return code, command failed, build failed,
		build failure, recipe for, aborting due, not compile, elifecycle`)
	add(meaning{anywhere: advice}, `for more, more information, more details, please, re run, rerun, run with, try, hint, help, log of, to see, you can`)
	add(meaning{leading: advice}, `see, note`)
	add(meaning{leading: logged}, `info, debug, trace`)
	return words
})

func hashWord(word []byte) (hash uint64) {
	for _, c := range word {
		hash = hash*131 + uint64(c|0x20)
	}
	return hash
}

func pair(first, second uint64) uint64 { return first*1099511628211 + second }

// readWords finds the signals that lie in a line's words, and hashes the first two and the last two of those.
func readWords(line []byte) (s signal, opening, closing uint64) {
	known := vocabulary()
	var previous, last uint64
	for lo, count := 0, 0; lo < len(line); lo++ {
		if !isLetter(line[lo]) {
			continue
		}
		hi := lo
		for hi < len(line) && isLetter(line[hi]) {
			hi++
		}
		before, word, after := line[:lo], line[lo:hi], line[hi:]
		lo = hi
		hash := hashWord(word)
		if count++; count == 1 && isActivity(word) && hasAnyPrefix(after, " ") {
			s |= progress
		}
		if count <= 2 {
			opening = pair(opening, hash)
		}
		closing, last = pair(last, hash), hash
		s |= readLabel(word, after)
		if hasAnySuffix(before, "/", "_", "-") || hasAnyPrefix(after, "/", "_") {
			previous = 0 // part of a path or a name
			continue
		}
		counted := len(before) > 1 && isDigit(before[len(before)-2]) && hasAnySuffix(before, " ") ||
			len(after) > 2 && after[0] == ':' && isDigit(after[2])
		for _, m := range [...]meaning{known[hash], known[pair(previous, hash)]} {
			s |= m.anywhere | when(count <= 2, m.leading) | when(counted, m.counted)
		}
		previous = hash
	}
	return s, opening, closing
}

// isActivity reports whether a line's first word says what a tool is busy with: "Linting", "Bundling".
func isActivity(word []byte) bool {
	return word[0] <= 'Z' && hasAnySuffix(word, "ing") &&
		!hasAnyPrefix(word, "Missing", "Warning", "Failing", "Expecting", "During", "String", "Aborting") && !hasAnySuffix(word, "thing")
}

// readLabel tells whether a word introduces an error's message.
func readLabel(word, after []byte) signal {
	if len(word) < len("error") {
		return 0
	}
	message := hasAnyPrefix(after, ":", "[", " TS", " CS", "  ") && len(after) > 4 ||
		hasAnyPrefix(after, " [") && bytes.Contains(after, []byte("]: "))
	if len(word) > len("Error") && hasAnySuffix(word, "Error", "Exception") && (message || len(after) == 0 || hasAnyPrefix(after, ":", ")", " [")) {
		return exception | when(message, labelled)
	}
	switch string(word) {
	case "error", "Error", "ERROR", "fatal", "Fatal", "FATAL", "panic":
		return when(message, labelled)
	case "panicked":
		return labelled
	}
	return 0
}
