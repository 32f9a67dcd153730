package mcpserver

import (
	"encoding/json"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tend/tend/api"
)

// Tool describes one tool, as hosts and the reference page show it.
type Tool struct {
	Name        string
	Description string
	// ReadOnly says that it changes no process or file, so a host need not ask first.
	ReadOnly  bool
	Arguments []Argument
}

// Argument describes one argument of a tool.
type Argument struct {
	Name string
	// Type is one of JSON Schema's. An array holds strings.
	Type        string
	Description string
	Required    bool
	Enum        []string
	// Fields are those of an object whose keys are fixed.
	Fields []Argument
}

// Tools describes every tool.
func Tools() []Tool {
	var all []Tool
	for _, t := range tools() {
		all = append(all, t.Tool)
	}
	return all
}

func argumentsOf(arguments reflect.Type) []Argument {
	var all []Argument
	for _, p := range parametersOf(arguments) {
		if p.unlisted {
			continue
		}
		a := Argument{Name: p.name, Description: p.Tag.Get("doc"), Required: p.required, Enum: p.enum}
		t := p.Type
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch kind := t.Kind(); {
		case t == reflect.TypeFor[api.Duration]():
			a.Type = "number"
		case t == reflect.TypeFor[json.RawMessage](), kind == reflect.Map:
			a.Type = "object"
		case kind == reflect.Struct:
			a.Type, a.Fields = "object", argumentsOf(t)
		case kind == reflect.Slice:
			a.Type = "array"
		case kind == reflect.Bool:
			a.Type = "boolean"
		case kind == reflect.String:
			a.Type = "string"
		default:
			a.Type = "integer"
		}
		all = append(all, a)
	}
	return all
}

// schema is the part of JSON Schema that every host passes on to its model: one
// type for each value, no unions, and no ban on other keys, since hosts add their own.
type schema struct {
	Type        string     `json:"type"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Items       *schema    `json:"items,omitempty"`
	Properties  properties `json:"properties,omitempty"`
	Required    []string   `json:"required,omitempty"`
}

func schemaOf(a Argument) schema {
	s := schema{Type: a.Type, Description: a.Description, Enum: a.Enum, Properties: a.Fields}
	if a.Type == "array" {
		s.Items = &schema{Type: "string"}
	}
	for _, field := range a.Fields {
		if field.Required {
			s.Required = append(s.Required, field.Name)
		}
	}
	return s
}

// properties keeps its order in JSON, which a map would not: a model reads the important ones first.
type properties []Argument

func (all properties) MarshalJSON() ([]byte, error) {
	data := []byte{'{'}
	for i, a := range all {
		if i > 0 {
			data = append(data, ',')
		}
		value, err := json.Marshal(schemaOf(a))
		if err != nil {
			return nil, err
		}
		data = append(append(data, `"`+a.Name+`":`...), value...)
	}
	return append(data, '}'), nil
}

func (t Tool) definition() *mcp.Tool {
	return &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: schemaOf(Argument{Type: "object", Fields: t.Arguments})}
}
