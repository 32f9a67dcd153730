package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// hints are a tool's annotations, by which a host decides whether to ask the person first.
// The SDK's own type also spells out each default, in every prompt.
type hints struct {
	ReadOnly    bool  `json:"readOnlyHint,omitempty"`
	Destructive *bool `json:"destructiveHint,omitempty"`
	Idempotent  bool  `json:"idempotentHint,omitempty"`
	OpenWorld   bool  `json:"openWorldHint"`
}

// An effect is the most that a tool can do.
type effect int

const (
	runs  effect = iota // runs or steers a program, which may do anything
	stops               // ends processes
	notes               // changes only what tend tells this agent
	reads
)

func (e effect) hints() hints {
	switch e {
	case reads:
		return hints{ReadOnly: true}
	case notes:
		return hints{Destructive: new(false)}
	case stops:
		return hints{Destructive: new(true), Idempotent: true}
	default:
		return hints{Destructive: new(true), OpenWorld: true}
	}
}

type listedTool struct {
	*mcp.Tool
	Annotations hints `json:"annotations"`
	// Meta keeps Claude Code from deferring the tool, which would leave its own shell as the only one in view.
	Meta map[string]bool `json:"_meta,omitempty"`
}

type toolList struct {
	*mcp.ListToolsResult
	Tools []listedTool `json:"tools"`
}

// annotate adds to the list of tools what hosts need to know of each.
func (s *server) annotate(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		plain, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		list := &toolList{ListToolsResult: plain}
		for _, definition := range plain.Tools {
			t := s.tools[definition.Name]
			listed := listedTool{Tool: definition, Annotations: t.effect.hints()}
			if t.main {
				listed.Meta = map[string]bool{"anthropic/alwaysLoad": true}
			}
			list.Tools = append(list.Tools, listed)
		}
		return list, nil
	}
}
