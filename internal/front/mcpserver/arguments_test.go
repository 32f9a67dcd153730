package mcpserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

func TestArgumentsWithOnePlainMeaningAreTaken(t *testing.T) {
	for given, want := range map[string]any{
		`{"ready_port": "0", "keep": "true", "wait_seconds": "0.5", "max_bytes": 5.0, "unknown": {}}`: &startArguments{
			ReadyPort: new(0), Keep: true, Wait: new(api.Duration(time.Second / 2)), budget: budget{5},
		},
		`{"ready_port": null, "wait_seconds": "", "env": "", "restart": "", "timeout_seconds": "5m"}`: &startArguments{
			Timeout: api.Duration(5 * time.Minute),
		},
		`{"env": {"PORT": 3000, "CI": true, "V": 1.10}, "monitor": "{\"filter\": \"x\", \"cooldown_ms\": 0}"}`: &startArguments{
			Env: map[string]string{"PORT": "3000", "CI": "true", "V": "1.10"}, Monitor: &monitorSpec{Filter: "x", CooldownMS: new(0)},
		},
		`"{\"names\": \"web\", \"cursor\": -1}"`:       &waitArguments{Names: []string{"web"}, Cursor: new(int64(-1))},
		`{"names": "[\"a\", \"b\"]"}`:                  &waitArguments{Names: []string{"a", "b"}},
		`{"names": "null"}`:                            &waitArguments{Names: []string{"null"}},
		`{"name": "py", "text": 42, "keys": []}`:       &inputArguments{Name: "py", Text: new(scalar("42")), Keys: []string{}},
		`{"name": "py", "text": "", "keys": "["}`:      &inputArguments{Name: "py", Text: new(scalar("")), Keys: []string{"["}},
		`{"command": "true", "timeout_seconds": -0.5}`: &execArguments{Command: "true", Timeout: api.Duration(-time.Second / 2)},
		`{"params": "[1]"}`:                            &agentArguments{Params: json.RawMessage("[1]")},
		`null`:                                         &listArguments{},
	} {
		got := reflect.New(reflect.TypeOf(want).Elem()).Interface()
		if err := decodeArguments([]byte(given), got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", given, got, err)
		}
	}
}

func TestArgumentsWithNoPlainMeaningAreNamed(t *testing.T) {
	for given, want := range map[string]string{
		`{"command": ["ls"]}`:                         `command cannot be ["ls"]; pass a string`,
		`{"keep": "perhaps"}`:                         `keep cannot be "perhaps"; pass true or false`,
		`{"ready_port": 80.5}`:                        `ready_port cannot be 80.5; pass a whole number, 0 or more`,
		`{"max_bytes": 1e30}`:                         `max_bytes cannot be 1e30; pass a whole number, 0 or more`,
		`{"wait_seconds": "NaN"}`:                     `wait_seconds cannot be "NaN"; pass a number of seconds, 0 or more`,
		`{"wait_seconds": -1}`:                        `wait_seconds cannot be -1; pass a number of seconds, 0 or more`,
		`{"env": {"A": null}}`:                        `env cannot be {"A": null}; pass an object of strings`,
		`{"monitor": "ERROR"}`:                        `monitor cannot be "ERROR"; pass an object`,
		`{"monitor": {"filter": true}}`:               `monitor.filter cannot be true; pass a string`,
		`{"restart": "yes"}`:                          `restart cannot be "yes"; pass one of never, on-failure, always`,
		`{"keep": "` + strings.Repeat("é", 99) + `"}`: `keep cannot be "` + strings.Repeat("é", 29) + `…; pass true or false`,
	} {
		if err := decodeArguments([]byte(given), new(startArguments)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v", given, err)
		}
	}
}

func TestEveryListedArgumentTakesItsOwnType(t *testing.T) {
	samples := map[string]any{"string": "x", "boolean": true, "integer": 1, "number": 0.5, "array": []string{"x"}, "object": map[string]string{"filter": "x"}}
	for _, tool := range tools() {
		given := map[string]any{}
		for _, a := range tool.Arguments {
			if given[a.Name] = samples[a.Type]; len(a.Enum) > 0 {
				given[a.Name] = a.Enum[0]
			}
		}
		raw, _ := json.Marshal(given)
		decoded := tool.newArguments()
		if err := decodeArguments(raw, decoded); err != nil {
			t.Errorf("%s: %v", tool.Name, err)
		}
		value := reflect.ValueOf(decoded).Elem()
		for _, p := range parametersOf(value.Type()) {
			if value.FieldByIndex(p.Index).IsZero() != p.unlisted {
				t.Errorf("%s: %s was not decoded as its schema says", tool.Name, p.name)
			}
		}
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"command": "true", "env": "{\"A\": 1}", "monitor": {"max_events": "2"}, "wait_seconds": "-1s"}`)
	f.Add(`{"name": "a", "names": [1, "b"], "keys": " ", "params": " ", "text": {}, "cursor": -1e3}`)
	all := tools()
	f.Fuzz(func(t *testing.T, given string) {
		for _, tool := range all {
			err := decodeArguments([]byte(given), tool.newArguments())
			if err != nil && (!strings.Contains(err.Error(), "; pass ") || len(err.Error()) > 200) {
				t.Errorf("%s: %v", tool.Name, err)
			}
		}
	})
}
