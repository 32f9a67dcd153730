package project

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/testenv/startfields"
)

func TestTOMLOffersEachFieldOfASpec(t *testing.T) {
	values := []any{`["x"]`, `{ A = "b" }`, "true"}
	for _, text := range startfields.Examples() {
		values = append(values, strconv.Quote(text))
	}
	var options []startfields.Option
	for _, key := range slices.Sorted(maps.Keys(tomlReader{}.processFields(&Process{}, &api.HealthCheck{}))) {
		options = append(options, startfields.Option{Name: key, Values: values})
	}
	path := filepath.Join(t.TempDir(), "tend.toml")
	made := startfields.Explore(options, func(given map[string]any) (api.StartRequest, bool) {
		text := "[processes.x]\ncommand = 'true'\n[processes.web]\n"
		for key, value := range merged(map[string]any{"command": "'true'"}, given) {
			text += fmt.Sprintf("%s = %s\n", key, value)
		}
		project, err := Parse(path, []byte(text))
		if err != nil {
			return api.StartRequest{}, false
		}
		plan, err := project.Plan(Options{Names: []string{"web"}})
		if err != nil {
			return api.StartRequest{}, false
		}
		specs, err := plan.Specs(DefaultPort)
		if err != nil {
			return api.StartRequest{}, false
		}
		return api.StartRequest{Spec: specs[len(specs)-1]}, true
	})
	startfields.Check(t, startfields.TOML, startfields.OfSpec(), startfields.SetIn(made))
}

func TestOverlayKeepsEachField(t *testing.T) {
	startfields.Check(t, startfields.Overlay, startfields.All(), func(path string) bool {
		return startfields.Has(overlay(api.Spec{}, startfields.With(path)), path)
	})
	for _, path := range startfields.OfSpec() {
		if !startfields.Has(overlay(startfields.With(path).Spec, api.StartRequest{}), path) {
			t.Errorf("the overlay drops a declared %s", path)
		}
	}
}
