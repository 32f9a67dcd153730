package quickjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/tend/tend/api"
)

// populate sets every field that it can reach to something other than zero.
func populate(v reflect.Value) {
	const text = "a\xff\x1b\"\\\n<é\u2028😀"
	switch v.Addr().Interface().(type) {
	case *time.Time:
		v.Set(reflect.ValueOf(time.Unix(1e9, 123).UTC()))
		return
	case *json.RawMessage, *any:
		_ = json.Unmarshal([]byte(`{"a":[1.5,null,"b"]}`), v.Addr().Interface())
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			populate(field)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		populate(v.Index(0))
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		populate(key)
		populate(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(text)
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func TestAnswersCrossAsWithTheStandardLibrary(t *testing.T) {
	for _, zero := range []any{
		api.Result{}, api.WaitResult{}, api.ExecResult{}, api.StopResult{}, api.ListResult{}, api.Detail{}, api.TailResult{},
		api.Status{}, api.AgentListResult{}, api.AgentCallResult{}, api.AgentCrashesResult{}, api.AgentImportResult{},
		api.Frame[api.Chunk]{}, api.Frame[api.Event]{}, api.Frame[api.Change]{}, api.Frame[api.Screen]{}, api.Frame[api.Lease]{},
	} {
		fresh := func() reflect.Value { return reflect.New(reflect.TypeOf(zero)) }
		full := fresh()
		populate(full.Elem())
		for _, sent := range []any{zero, full.Interface()} {
			text, err := json.Marshal(sent)
			got, want := fresh().Interface(), fresh().Interface()
			if err != nil || json.Unmarshal(text, want) != nil {
				t.Fatalf("%T does not survive the standard library: %v", zero, err)
			}
			quick, err := Marshal(sent)
			if err != nil {
				t.Fatal(err)
			}
			plain := fresh().Interface()
			if err := errors.Join(Unmarshal(bytes.Clone(text), got), json.Unmarshal(quick, plain)); err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(plain, want) {
				t.Errorf("%s\ndecoded %+v\nencoded %s (%v)\nwant %+v", text, got, quick, err, want)
			}
		}
	}
}
