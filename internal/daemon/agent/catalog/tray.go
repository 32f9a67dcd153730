package catalog

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/tend/tend/api"
)

// Options are one agent's settings in tray-config.json.
type Options struct {
	AutoStart      bool
	RestartOnCrash bool
	LogLevel       string
}

// ReadOptions returns the settings by agent id. What is missing is false.
func (f Files) ReadOptions() (map[string]Options, error) {
	_, options, err := f.readTray()
	return options, err
}

func (f Files) readTray() (*document, map[string]Options, error) {
	path := filepath.Join(f.Dir, "tray-config.json")
	d, err := readDocument(path)
	if errors.Is(err, fs.ErrNotExist) {
		d, err = parseDocument(path, []byte("{}"))
	}
	if err != nil {
		return nil, nil, err
	}
	options, err := optionsOf(d)
	return d, options, err
}

func optionsOf(d *document) (map[string]Options, error) {
	if d.root().absent() {
		d.root().faultf("the file must be an object")
	}
	options := map[string]Options{}
	for id, n := range d.root().field("agents").members() {
		options[id] = Options{
			AutoStart:      n.field("autoStart").flag(),
			RestartOnCrash: n.field("restartOnCrash").flag(),
			LogLevel:       n.field("logLevel").text(),
		}
	}
	return options, d.takeFault()
}

// SetOptions changes the settings that req names, and nothing else in the file.
func (f Files) SetOptions(req api.AgentConfigureRequest) error {
	d, _, err := f.readTray()
	if err != nil {
		return err
	}
	agents := d.root().field("agents")
	if agents.absent() {
		agents = d.root().put(agents, "agents", struct{}{})
	}
	own := agents.member(req.ID)
	if own.absent() {
		own = agents.put(own, req.ID, struct{}{})
	}
	set := func(key string, value any) { own.put(own.field(key), key, value) }
	if req.AutoStart != nil {
		set("autoStart", req.AutoStart)
	}
	if req.RestartOnCrash != nil {
		set("restartOnCrash", req.RestartOnCrash)
	}
	if req.LogLevel != nil {
		set("logLevel", req.LogLevel)
	}
	return d.write()
}
