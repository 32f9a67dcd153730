package httpguard_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tend/tend/internal/wire/httpguard"
)

func status(handler func(http.Handler) http.Handler, host, origin, authorization string) int {
	local := &net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 7000}
	ctx := context.WithValue(context.Background(), http.LocalAddrContextKey, local)
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil)
	r.Host = host
	if origin != "" {
		r.Header.Set("Origin", origin)
	}
	r.Header.Set("Authorization", authorization)
	w := httptest.NewRecorder()
	handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r)
	return w.Code
}

func TestHostThenOriginThenToken(t *testing.T) {
	guard := httpguard.Guard{
		Token:       "right",
		Hosts:       []string{"box.test"},
		AllowOrigin: func(origin *url.URL) bool { return origin.Host == "friend.test" },
	}
	for _, c := range []struct {
		host, origin, authorization string
		want                        int
	}{
		{"127.0.0.1:7000", "", "Bearer right", 200},
		{"LocalHost:9", "http://localhost:9", "bearer right", 200},
		{"[::1]:7000", "http://[::1]:7000", "Bearer right", 200},
		{"192.0.2.7:7000", "", "Bearer right", 200},
		{"box.test", "https://box.test", "Bearer right", 200},
		{"localhost:7000", "https://friend.test", "Bearer right", 200},
		{"192.0.2.8:7000", "", "Bearer right", 403},
		{"rebound.test:7000", "http://rebound.test:7000", "Bearer right", 403},
		{"localhost.rebound.test", "", "Bearer right", 403},
		{"", "", "Bearer right", 403},
		{"localhost:7000", "http://localhost:5173", "Bearer right", 403},
		{"localhost:7000", "null", "Bearer right", 403},
		{"localhost:7000", "http://foreign.test", "", 403},
		{"localhost:7000", "", "", 401},
		{"localhost:7000", "", "Bearer righ", 401},
		{"localhost:7000", "", "Basic right", 401},
	} {
		if got := status(guard.Wrap, c.host, c.origin, c.authorization); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
		want := c.want
		if want == http.StatusUnauthorized {
			want = http.StatusOK
		}
		if got := status(guard.WrapPublic, c.host, c.origin, c.authorization); got != want {
			t.Errorf("%+v: a public handler got %d", c, got)
		}
	}
}

func TestGuardWithNoTokenAdmitsNobody(t *testing.T) {
	if got := status(httpguard.Guard{}.Wrap, "localhost", "", "Bearer "); got != http.StatusUnauthorized {
		t.Errorf("got %d", got)
	}
}

func TestListenDefaultsToLoopback(t *testing.T) {
	for _, address := range []string{"0", ":0", "127.0.0.1:0"} {
		listener, err := httpguard.Listen(address)
		if err != nil {
			t.Fatal(err)
		}
		if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			t.Errorf("%q listens on %s", address, listener.Addr())
		}
		if _, err := httpguard.Listen(listener.Addr().String()); err == nil || !strings.Contains(err.Error(), "pick another") {
			t.Errorf("a port in use: %v", err)
		}
		listener.Close()
	}
	for _, address := range []string{"", "localhost", "localhost:", ":70000"} {
		if _, err := httpguard.Listen(address); err == nil || !strings.Contains(err.Error(), "HOST:PORT") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestRacingLoadersGetOnePrivateToken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "token")
	tokens := make([]string, 8)
	var loaders sync.WaitGroup
	for i := range tokens {
		loaders.Go(func() {
			var err error
			if tokens[i], err = httpguard.LoadToken(path); err != nil {
				t.Error(err)
			}
		})
	}
	loaders.Wait()
	for _, token := range tokens {
		if len(token) < 20 || token != tokens[0] {
			t.Fatalf("tokens: %q", tokens)
		}
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("token file: %v, %v", info, err)
	}
}

func TestTokenFileAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	for content, want := range map[string]string{"\ufeff abc \r\n": "abc", "abc": "abc", "\n": "", "two words": ""} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := httpguard.LoadToken(path); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}
