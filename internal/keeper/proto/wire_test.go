package proto

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"testing"
	"time"
)

type loopback struct{ bytes.Buffer }

func (*loopback) Close() error { return nil }

// A keeper outlives upgrades of the daemon, so these bytes may never change their meaning.
func TestVersionOneIsFrozen(t *testing.T) {
	const spawn = `{"ID":1,"Op":"spawn","Spec":{"Run":"r","Mark":5,"Umask":18,"Limits":{"nofile":9},"Log":"l","LogLimit":7,"Streams":2,"StdoutLog":"o","Stdin":true,"Terminal":{"Cols":3,"Rows":4}},"Args":1}`
	frame := appendPart(nil, []byte(spawn))
	for _, part := range []string{"meta", "text", "/dir", "arg", "K=V"} {
		frame = appendPart(frame, []byte(part))
	}
	var req Request
	parts, err := decodeFrame(frame, &req)
	must(t, err)
	must(t, req.Spec.SetParts(parts, req.Args))
	want := Spec{
		Run: "r", Mark: 5, Command: "text", Argv: []string{"arg"}, Dir: "/dir", Env: []string{"K=V"}, Meta: []byte("meta"), Umask: 0o22,
		Limits: map[string]uint64{"nofile": 9}, Log: "l", LogLimit: 7, Streams: Separate, StdoutLog: "o", Stdin: true, Terminal: &Size{3, 4},
	}
	if !reflect.DeepEqual(*req.Spec, want) {
		t.Errorf("got %+v", *req.Spec)
	}

	const exited = `{"Notices":[{"Kind":"exited","Run":"r","Exit":{"Code":0,"Time":"2026-01-02T03:04:05Z","LogEnd":6,"StdoutEnd":7},"Leftovers":[8]}]}`
	var sent loopback
	exit := &Exit{Code: new(int), Time: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), LogEnd: 6, StdoutEnd: 7}
	must(t, NewWire(&sent).Send(Reply{Notices: []Notice{{Kind: Exited, Run: "r", Exit: exit, Leftovers: []int{8}}}}))
	if got, want := sent.String(), string(appendPart(nil, appendPart(nil, []byte(exited)))); got != want {
		t.Errorf("a notice: got %q, want %q", got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(appendPart(appendPart(nil, []byte(`{"Op":"spawn","Spec":{},"Args":9}`)), nil))
	f.Add(binary.BigEndian.AppendUint32(nil, 1<<31))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var req Request
		parts, err := decodeFrame(frame, &req)
		if err != nil || req.Spec == nil || req.Spec.SetParts(parts, req.Args) != nil {
			return
		}
		if again := req.Spec.parts(); !bytes.Equal(bytes.Join(again, []byte{0}), bytes.Join(parts, []byte{0})) {
			t.Errorf("%q came back as %q", parts, again)
		}
	})
}

func FuzzDamagedExits(f *testing.F) {
	f.Add([]byte("\n    \n{\"Run\":\"cut sho"))
	f.Fuzz(func(t *testing.T, damage []byte) {
		saved := parseExits(append(damage, ExitLine(RunInfo{Run: "last", Exit: &Exit{}})...))
		if len(saved) == 0 || saved[len(saved)-1].Run != "last" {
			t.Errorf("the damage hid a later exit: %+v", saved)
		}
	})
}
