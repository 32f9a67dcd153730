package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestParseTellsRequestsFromReplies(t *testing.T) {
	for _, c := range []struct {
		line           string
		request, reply bool
		err            error
	}{
		{line: `{"jsonrpc":"2.0","id":"rpc-1","result":null}`, reply: true},
		{line: `{"id":"rpc-1","method":"ask"}`, request: true},
		{line: `{"id":0,"method":"ask"}`, request: true},
		{line: `{"id":null,"method":"tell"}`},
		{line: `{"level":"info"}`},
		{line: `Listening on stdio`, err: ErrNotJSON},
		{line: `null`, err: ErrNotObject},
		{line: `[{"id":1,"method":"a"}]`, err: ErrNotObject},
		{line: `{"id":1,"method":7}`, err: ErrNotObject},
	} {
		m, err := Parse([]byte(c.line))
		if !errors.Is(err, c.err) || m.IsRequest() != c.request || m.IsReply() != c.reply {
			t.Errorf("%s: request %v, reply %v, error %v", c.line, m.IsRequest(), m.IsReply(), err)
		}
	}
}

func TestValuesPassThroughUnchanged(t *testing.T) {
	const result = `{"z":12345678901234567890,"a":"<\u00e9>"}`
	m, err := Parse([]byte(`{"result":` + result + `,"error":null,"id":1}`))
	if got, want := string(m.Line()), `{"jsonrpc":"2.0","id":1,"result":`+result+"}\n"; err != nil || got != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestKey(t *testing.T) {
	if Key([]byte(`"rpc\u002d1"`)) != Key(NumberedID(1)) || Key([]byte(`1`)) == Key([]byte(`"1"`)) {
		t.Error("a key must ignore escapes, and tell numbers from strings")
	}
}

func split(limit, piece int, stream string) (lines []Line) {
	s := Splitter{Limit: limit}
	each := func(l Line) {
		l.Data = bytes.Clone(l.Data)
		lines = append(lines, l)
	}
	for rest := stream; rest != ""; rest = rest[min(piece, len(rest)):] {
		s.Feed([]byte(rest[:min(piece, len(rest))]), each)
	}
	s.Flush(each)
	return lines
}

func TestTheLimitIsOnOneLineOnly(t *testing.T) {
	long := strings.Repeat("x", 2000)
	stream := "\ufeffone\r\n\n  \n" + strings.Repeat("valid\n", 50) +
		`{"jsonrpc":"2.0","id":"rpc-7","result":"` + long + "\"}\n" +
		`{"result":{"id":1,"text":"` + long + `"},"jsonrpc":"2.0","id":8}` + "\n" +
		`{"result":{"text":"` + long + `","id":9}}` + "\nlast"
	for _, piece := range []int{1, 7, len(stream)} {
		var got []string
		for _, line := range split(100, piece, stream) {
			if line.TooLong {
				got = append(got, "long:"+string(line.ID))
			} else {
				got = append(got, string(line.Data))
			}
		}
		if want := "one " + strings.Repeat("valid ", 50) + `long:"rpc-7" long:8 long: last`; strings.Join(got, " ") != want {
			t.Errorf("in pieces of %d: %q", piece, got)
		}
	}
}

func TestAnEndlessLineIsNotHeld(t *testing.T) {
	s, chunk := Splitter{Limit: 1 << 10}, make([]byte, 64<<10)
	for range 200 {
		s.Feed(chunk, func(Line) { t.Fatal("no line has ended") })
	}
	if held := cap(s.partial) + cap(s.head) + cap(s.tail); held > 8*edge {
		t.Errorf("it holds %d bytes", held)
	}
}

func FuzzSplitter(f *testing.F) {
	f.Add("{\"id\":1,\"result\":\"0123456789\"}\n\r\nb", uint8(8), uint8(3))
	f.Fuzz(func(t *testing.T, stream string, limit, piece uint8) {
		whole, pieces := split(int(limit), len(stream), stream), split(int(limit), int(piece)+1, stream)
		if len(whole) != len(pieces) {
			t.Fatalf("%d lines whole, %d in pieces", len(whole), len(pieces))
		}
		for i, line := range whole {
			if !bytes.Equal(line.Data, pieces[i].Data) || line.End != pieces[i].End || len(line.Data) > int(limit) {
				t.Fatalf("whole %+v, in pieces %+v", line, pieces[i])
			}
			if line.ID != nil && !json.Valid(line.ID) {
				t.Fatalf("the id %q is not JSON", line.ID)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"id":"a","method":"b","params":{"_meta":[1]},"error":null}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		m, err := Parse(line)
		if err != nil {
			return
		}
		if again, err := Parse(m.Line()); err != nil || !reflect.DeepEqual(m, again) {
			t.Fatalf("%+v became %+v (%v)", m, again, err)
		}
		if got := Text(Set(m.Params, Encode("v"), "_meta", "k"), "_meta", "k"); got != "v" {
			t.Fatalf("set v, got %q", got)
		}
	})
}
