package dashboard

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tend/tend/api"
	"github.com/tend/tend/internal/wire/httpguard"
)

// person stands in for the origin of the dashboard's own token.
const person = "dashboard"

// launchLife is how long a browser has to start.
const launchLife = time.Minute

// A grant is a token and whom it is for.
type grant struct {
	origin string
	token  string
	// life ends when the token is revoked.
	life context.Context
	end  context.CancelFunc
}

// keyring holds one token for the person, and one for each origin that was given one.
type keyring struct {
	mu       sync.Mutex
	grants   map[string]*grant
	launches map[string]time.Time
}

func newKeyring(tokens map[string]string) *keyring {
	k := &keyring{grants: map[string]*grant{}, launches: map[string]time.Time{}}
	for origin, token := range tokens {
		k.add(origin, token)
	}
	return k
}

func (k *keyring) add(origin, token string) {
	g := &grant{origin: origin, token: token}
	g.life, g.end = context.WithCancel(context.Background())
	k.grants[origin] = g
}

// issue returns origin's token, making one if it has none.
func (k *keyring) issue(origin string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.grants[origin] == nil {
		k.add(origin, httpguard.NewToken())
	}
	return k.grants[origin].token
}

// revoke ends origin's token and the requests made with it, and reports whether it had one.
func (k *keyring) revoke(origin string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	g := k.grants[origin]
	if g != nil {
		g.end()
		delete(k.grants, origin)
	}
	if origin == person {
		clear(k.launches)
	}
	return g != nil
}

// find returns the grant of a token, or nil.
func (k *keyring) find(token string) *grant {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, g := range k.grants {
		if (httpguard.Guard{Token: g.token}).Accepts(token) {
			return g
		}
	}
	return nil
}

// tokens returns every token, by origin.
func (k *keyring) tokens() map[string]string {
	k.mu.Lock()
	defer k.mu.Unlock()
	tokens := map[string]string{}
	for origin, g := range k.grants {
		tokens[origin] = g.token
	}
	return tokens
}

// describe returns how the person reaches the dashboard at base.
func (k *keyring) describe(base string) api.UI {
	token, code := k.issue(person), httpguard.NewToken()
	k.mu.Lock()
	defer k.mu.Unlock()
	for old, made := range k.launches {
		if time.Since(made) > launchLife {
			delete(k.launches, old)
		}
	}
	k.launches[code] = time.Now()
	return api.UI{URL: base + "/?token=" + token, Token: token, LaunchURL: base + "/launch/" + code}
}

// redeem uses up a launch code, and returns the address that it stands for.
func (k *keyring) redeem(code string) (string, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	made, found := k.launches[code]
	delete(k.launches, code)
	if !found || time.Since(made) > launchLife || k.grants[person] == nil {
		return "", false
	}
	return "/?token=" + k.grants[person].token, true
}

// originOf returns the origin of an address, as a browser sends it.
func originOf(address string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	schemes := []string{"http", "https", "chrome-extension", "moz-extension", "safari-web-extension"}
	if err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" || strings.ContainsFunc(u.Host, notInHost) {
		return "", api.Errorf(api.Invalid, "%q is not one origin; write it as location.origin does, such as http://localhost:5173 or chrome-extension://ID", address)
	}
	host := strings.ToLower(u.Hostname())
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	if port := u.Port(); port != "" && port != map[string]string{"http": "80", "https": "443"}[u.Scheme] {
		host += ":" + port
	}
	return u.Scheme + "://" + host, nil
}

// notInHost refuses wildcards, and the names that a browser would rewrite as Punycode.
func notInHost(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]", r)
}
