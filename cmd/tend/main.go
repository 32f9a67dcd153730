// Command tend supervises what AI agents and people leave running.
package main

import (
	"os"

	"github.com/tend/tend/internal/front/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
