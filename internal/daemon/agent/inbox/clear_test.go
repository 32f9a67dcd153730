package inbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tend/tend/api"
)

func TestClearedNotificationsStayGone(t *testing.T) {
	g := open(t, nil, false)
	g.ask("live", `"tool":"send"`)
	g.send("live", `{"title":"private one"}`)
	g.send("live", `{"title":"private two"}`)
	for id, want := range map[string]api.ErrorKind{"n1": api.Conflict, "n9": api.NotFound} {
		if _, err := g.Clear([]string{"n2", id}); api.KindOf(err) != want {
			t.Errorf("clearing %s: %v, want %s", id, err, want)
		}
	}
	for _, try := range []struct {
		ids  []string
		want string
	}{{[]string{"n2"}, "[n2]"}, {nil, "[n3]"}} {
		if got, err := g.Clear(try.ids); err != nil || fmt.Sprint(got.Cleared) != try.want {
			t.Errorf("clearing %v: %v, %v; want %s", try.ids, got, err, try.want)
		}
	}
	for key, stored := range g.items {
		if strings.Contains(string(stored), "private") {
			t.Errorf("%s still holds its text: %s", key, stored)
		}
	}

	// A new daemon reads the last one again, and then a new one.
	g = open(t, g.items, false)
	g.offset = 2
	g.send("live", `{"title":"private two"}`)
	g.send("live", `{"title":"three"}`)
	if got := g.List().Notifications; len(got) != 2 || !got[0].Pending || got[1].ID != "n4" || got[1].Title != "three" {
		t.Errorf("listed %+v, want the request and n4", got)
	}
}
