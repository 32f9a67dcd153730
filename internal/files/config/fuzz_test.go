package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func FuzzLoad(f *testing.F) {
	f.Add("stop_grace = 10\nspare = ['tmux']\n[limits]\nlog = '1M'\nended_age = '7d'\n")
	f.Add("[restart]\ndelay = 0.5\nlimit = 3\n[agents]\ncrash_log = 1\n")
	f.Add("limits = {log = 1e3, processes = 0x10}")
	f.Add("agents.crash_log = -1")
	f.Add("restart.streak = -1")
	path := filepath.Join(f.TempDir(), "config.toml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		settings, err := Load(path)
		if err == nil {
			noneNegative(t, "settings", reflect.ValueOf(settings))
		} else if !strings.Contains(err.Error(), path) {
			t.Errorf("%v does not name the file", err)
		}
	})
}

func noneNegative(t *testing.T, name string, v reflect.Value) {
	if v.CanInt() && v.Int() < 0 {
		t.Errorf("%s was accepted as %d", name, v.Int())
	}
	if v.Kind() == reflect.Struct {
		for field, value := range v.Fields() {
			noneNegative(t, name+"."+field.Name, value)
		}
	}
}
