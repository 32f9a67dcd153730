//go:build unix

package structure_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/pflag"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/front/cli"
	"github.com/tend/tend/internal/front/mcpserver"
	"github.com/tend/tend/internal/sys/home"
	"github.com/tend/tend/internal/testenv"
	"github.com/tend/tend/internal/testenv/startfields"
)

// tend.toml and the overlay have the same test, in package project.

func TestMain(m *testing.M) { testenv.Main(m) }

// recorder stands in for the daemon. It notes each start, and refuses it.
type recorder struct {
	t      *testing.T
	home   string
	starts chan api.StartRequest
}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{t, t.TempDir(), make(chan api.StartRequest, 1)}
	listener, err := home.Dir(r.home).Listen()
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: r}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	t.Cleanup(func() { server.Close() })
	return r
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch request.URL.Path {
	case string(api.Hold):
		fmt.Fprintln(w, `{"item": {"id": "lease"}}`)
		w.(http.Flusher).Flush()
		<-request.Context().Done()
		return
	case string(api.Start):
		var start api.StartRequest
		if err := json.NewDecoder(request.Body).Decode(&start); err != nil {
			r.t.Error(err)
		}
		r.starts <- start
	}
	w.WriteHeader(api.Invalid.HTTPStatus())
	fmt.Fprintln(w, `{"kind": "invalid", "message": "only recorded"}`)
}

func (r *recorder) tend(args ...string) *exec.Cmd {
	cmd := exec.Command(testenv.Binary(r.t), args...)
	cmd.Dir, cmd.Env = r.home, append(os.Environ(), "TEND_HOME="+r.home, "TEND_HOST=")
	return cmd
}

func (r *recorder) recorded() (api.StartRequest, bool) {
	select {
	case start := <-r.starts:
		return start, true
	default:
		return api.StartRequest{}, false
	}
}

func TestTheCLIOffersEachStartField(t *testing.T) {
	r := newRecorder(t)
	var made []api.StartRequest
	for verb, command := range map[string][]string{"start": {"true"}, "run": {"echo", "words"}} {
		cmd, _, err := cli.Root().Find([]string{verb})
		if err != nil {
			t.Fatal(err)
		}
		var options []startfields.Option
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			// A flag that takes one of some words names them in its help.
			values := append(startfields.Examples(), regexp.MustCompile(`[\w-]+`).FindAllString(flag.Usage, -1)...)
			options = append(options, startfields.Option{Name: flag.Name, Values: anys(values)})
		})
		made = append(made, startfields.Explore(options, func(given map[string]any) (api.StartRequest, bool) {
			args := []string{verb}
			for name, value := range given {
				args = append(args, fmt.Sprintf("--%s=%s", name, value))
			}
			_ = r.tend(append(append(args, "--"), command...)...).Run() // it is refused either way
			return r.recorded()
		})...)
	}
	startfields.Check(t, startfields.CLI, startfields.All(), startfields.SetIn(made))
}

func TestMCPOffersEachStartField(t *testing.T) {
	r := newRecorder(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: r.tend("mcp")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	var options []startfields.Option
	for _, tool := range mcpserver.Tools() {
		if tool.Name == "process_start" {
			options = optionsOf("", tool.Arguments)
		}
	}
	made := startfields.Explore(options, func(given map[string]any) (api.StartRequest, bool) {
		arguments := map[string]any{"command": "true"}
		for name, value := range given {
			put(arguments, name, value)
		}
		if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "process_start", Arguments: arguments}); err != nil {
			t.Fatal(err)
		}
		return r.recorded()
	})
	startfields.Check(t, startfields.MCP, startfields.All(), startfields.SetIn(made))
}

// optionsOf names an object's arguments as in "monitor.filter".
func optionsOf(prefix string, arguments []mcpserver.Argument) (options []startfields.Option) {
	for _, argument := range arguments {
		texts := append(argument.Enum, startfields.Examples()...)
		values := anys(texts)
		switch argument.Type {
		case "boolean":
			values = []any{true}
		case "integer", "number":
			values = []any{1}
		case "array":
			for i, text := range texts {
				values[i] = []string{text}
			}
		case "object":
			values = []any{map[string]any{"A": "b"}}
		}
		if argument.Fields != nil {
			options = append(options, optionsOf(prefix+argument.Name+".", argument.Fields)...)
		} else {
			options = append(options, startfields.Option{Name: prefix + argument.Name, Values: values})
		}
	}
	return options
}

func put(object map[string]any, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	if !nested {
		object[name] = value
		return
	}
	if object[name] == nil {
		object[name] = map[string]any{}
	}
	put(object[name].(map[string]any), rest, value)
}

func anys(texts []string) (values []any) {
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}
