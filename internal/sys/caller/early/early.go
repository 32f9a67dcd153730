// Package early reads the limit on open files before package syscall raises it.
//
// Go initialises packages in the order of their paths, each after its imports, so this
// one must import nothing that leads to syscall. The other ways to learn the limit cost
// a child process for every start, or make Go forget to restore it for later children.
package early
