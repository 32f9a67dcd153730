package setup

import (
	"bytes"
	_ "embed"
	"fmt"
	"strings"

	"github.com/tend/tend/api"
)

// opencodePlugin stands in for hooks, which opencode lacks.
//
//go:embed opencode.js
var opencodePlugin string

// writePlugin makes the edit that gives the plugin's file its text, or with a nil server none.
func writePlugin(server *Server) edit {
	return func(path string, text []byte) ([]byte, error) {
		heading, _, _ := strings.Cut(opencodePlugin, ",")
		foreign := len(text) > 0 && !bytes.HasPrefix(text, []byte(heading))
		switch {
		case foreign && server == nil:
			return text, nil
		case foreign:
			return nil, fmt.Errorf("%s is a plugin that tend did not write; rename it, then try again", path)
		case server == nil:
			return nil, nil
		}
		settings := object{{"command", server.Command}, {"flags", append([]string{}, server.Flags...)}, {"env", server.Env}, {"longestWait", api.LongestShellWait.Milliseconds()}}
		return []byte(strings.Replace(opencodePlugin, "JSON.parse('{}')", encode(settings, "", ""), 1)), nil
	}
}
