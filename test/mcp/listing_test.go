//go:build linux

package mcp_test

import (
	"encoding/json"
	"testing"
)

func TestToolsSayWhatTheyCanDoAndWhichToLoad(t *testing.T) {
	_, a := connected(t)
	var list struct {
		Tools []struct {
			Name        string
			Annotations json.RawMessage
			Meta        map[string]bool `json:"_meta"`
		}
	}
	must(t, json.Unmarshal([]byte(a.request("tools/list", nil).value()), &list))
	const runs, reads = `{"destructiveHint":true,"openWorldHint":true}`, `{"readOnlyHint":true,"openWorldHint":false}`
	want := map[string]struct {
		annotations string
		loaded      bool
	}{
		"shell_exec": {runs, true}, "process_start": {runs, true}, "process_input": {runs, false}, "process_restart": {runs, false},
		"process_wait": {reads, true}, "process_output": {reads, true}, "process_list": {reads, true}, "tail_log": {reads, false},
		"process_kill":    {`{"destructiveHint":true,"idempotentHint":true,"openWorldHint":false}`, true},
		"process_monitor": {`{"destructiveHint":false,"openWorldHint":false}`, false},
	}
	for _, tool := range list.Tools {
		if w, named := want[tool.Name]; named && (string(tool.Annotations) != w.annotations || tool.Meta["anthropic/alwaysLoad"] != w.loaded) {
			t.Errorf("%s has %s and %v", tool.Name, tool.Annotations, tool.Meta)
		}
		delete(want, tool.Name)
	}
	if len(want) > 0 {
		t.Errorf("not listed: %v", want)
	}
}
