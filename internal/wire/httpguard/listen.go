package httpguard

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Listen opens a TCP listener on "HOST:PORT", ":PORT" or "PORT". With no host
// it is on loopback: other machines reach it only if an address says so.
func Listen(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("cannot listen on %q: it has no port from 0 to 65535; write PORT or HOST:PORT", address)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; pick another address, or port 0 for any free one", address, errors.Unwrap(err))
	}
	return listener, nil
}

// NewToken returns a token that cannot be guessed, and is safe in a URL.
func NewToken() string { return rand.Text() }

// LoadToken returns the token kept in the file at path. If there is no such
// file it makes one, that only this user can read.
func LoadToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = createToken(path); err == nil {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot get a token: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("cannot get a token: %s must hold one word of ASCII; delete it to have a new one made", path)
	}
	return token, nil
}

// createToken links a finished file into place, so that of several racing
// processes one wins, and none reads half a token.
func createToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".token")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(NewToken() + "\n")
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
