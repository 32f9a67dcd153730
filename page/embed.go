// Package page holds the in-page registry, an npm package, so that the binary can serve it.
package page

import "embed"

// Files holds the package's modules and style sheets.
//
//go:embed *.js view
var Files embed.FS
