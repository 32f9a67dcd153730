// Package remote reaches another machine's daemon through any command that
// carries stdio, such as ssh or "docker exec -i".
//
// That command runs [Serve] on the far side, which prints a greeting and then
// speaks HTTP/2. Each connection of the Go client is one HTTP/2 stream, passed
// to the daemon's socket as plain bytes. So one login serves any number of
// calls at once, a slow reader holds up no other, and the link knows nothing of
// the API.
package remote

import (
	"io"
	"net"
	"net/http"
	"time"

	"github.com/tend/tend/api"
)

// greeting ends whatever the login prints. A link that works otherwise gets another.
const greeting = "tend link 1\n"

// The far side's routes.
const (
	routeMachine  = "/machine"  // answers with a Machine
	routeDaemon   = "/daemon"   // both bodies are a connection to the daemon
	routeShutdown = "/shutdown" // only the far side can see its keeper go
)

// Machine is what commands get from the far side, in place of ours.
type Machine struct {
	Origin    *api.Origin `json:"origin"`
	Workspace string      `json:"workspace"`
	// Time is that of its clock. An older tend leaves it out.
	Time time.Time `json:"time,omitzero"`
}

func protocols() *http.Protocols {
	var p http.Protocols
	p.SetUnencryptedHTTP2(true)
	return &p
}

func http2Config() *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams: 10_000,
		// Smaller than the connection's buffer, so that one stalled stream cannot fill that.
		MaxReceiveBufferPerStream:     512 << 10,
		MaxReceiveBufferPerConnection: 4<<20 - 1,
		// A network that has gone closes nothing. Only a ping finds out, and lets
		// the near side reconnect and the far side give up its leases.
		SendPingTimeout: 15 * time.Second,
		PingTimeout:     30 * time.Second,
	}
}

// stdioConn dresses a byte stream as the connection that net/http wants.
// It has no deadlines, which HTTP/2 does without.
type stdioConn struct{ io.ReadWriteCloser }

func (stdioConn) LocalAddr() net.Addr              { return stdioAddr{} }
func (stdioConn) RemoteAddr() net.Addr             { return stdioAddr{} }
func (stdioConn) SetDeadline(time.Time) error      { return nil }
func (stdioConn) SetReadDeadline(time.Time) error  { return nil }
func (stdioConn) SetWriteDeadline(time.Time) error { return nil }

type stdioAddr struct{}

func (stdioAddr) Network() string { return "stdio" }
func (stdioAddr) String() string  { return "stdio" }
