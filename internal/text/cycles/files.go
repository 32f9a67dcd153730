package cycles

import (
	"path"
	"slices"
	"strings"
)

// These functions judge a file by its path, which has slashes and is relative to the workspace.

// IsRecord reports whether a file is a log or a database, which a running program may write at any time.
func IsRecord(file string) bool {
	ext := path.Ext(file)
	return slices.Contains([]string{".log", ".pid", ".db", ".sqlite", ".sqlite3", ".rdb"}, ext) ||
		strings.HasSuffix(ext, "-wal") || strings.HasSuffix(ext, "-shm") || strings.HasSuffix(ext, "-journal")
}

// LooksGenerated reports whether a file has the kind of name that a build gives its results.
// That alone never keeps it from counting as an edit.
func LooksGenerated(file string) bool {
	return slices.Contains([]string{".map", ".tsbuildinfo", ".snap", ".o", ".out", ".class", ".pyc"}, path.Ext(file)) ||
		slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(dir string) bool {
			return slices.Contains([]string{"dist", "build", "out", "target", "coverage", "generated"}, dir)
		})
}

// isProse takes a name with no extension for a script's, unless it is in capitals as README is.
func isProse(file string) bool {
	name := path.Base(file)
	ext := strings.ToLower(path.Ext(name))
	return slices.Contains([]string{".md", ".txt", ".rst", ".adoc"}, ext) || ext == "" && name == strings.ToUpper(name)
}
