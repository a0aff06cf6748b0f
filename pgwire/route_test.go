package pgwire_test

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// A route is one direction of one mode.
type route struct {
	mode
	toServer bool
}

func (r route) String() string {
	if r.toServer {
		return r.name + " to server"
	}
	return r.name + " to client"
}

func (m mode) listsTypes() bool { return m.offer.Format == negotiate.CompressedMessages }

func (m mode) algorithm() compress.Algorithm { return cmp.Or(m.offer.Method.Algorithm, compress.Zstd) }

// allRoutes lists the directions that are compressed.
func allRoutes() (routes []route) {
	for _, m := range allModes() {
		routes = append(routes, route{m, false})
		if !m.listsTypes() {
			routes = append(routes, route{m, true})
		}
	}
	return routes
}

// eachRoute runs a test on the routes that all the filters admit.
func eachRoute(t *testing.T, test func(*testing.T, route), filters ...func(route) bool) {
	t.Helper()
	routes := admitted(filters)
	if len(routes) == 0 {
		t.Fatal("the filters admit no route")
	}
	for _, r := range routes {
		t.Run(r.String(), func(t *testing.T) { test(t, r) })
	}
}

func admitted(filters where) []route {
	routes := allRoutes()
	for _, admits := range filters {
		routes = slices.DeleteFunc(routes, func(r route) bool { return !admits(r) })
	}
	return routes
}

// The filters.
func toServer(r route) bool     { return r.toServer }
func toClient(r route) bool     { return !r.toServer }
func standard(r route) bool     { return r.extensions() == negotiate.Extensions{} }
func inRecords(r route) bool    { return r.hasRecords() }
func inStream(r route) bool     { return !r.hasRecords() }
func rowsOnly(r route) bool     { return !r.offer.ScopeAll }
func inMessages(r route) bool   { return r.listsTypes() }
func inData(r route) bool       { return standard(r) && !r.listsTypes() }
func dataToServer(r route) bool { return inData(r) && r.toServer }
func inZstd(r route) bool       { return inStream(r) && r.algorithm() == compress.Zstd }
func inLZ4(r route) bool        { return r.algorithm() == compress.LZ4 }

// boundary is the message that ends a reply, or a COPY FROM.
func (r route) boundary() []byte {
	if r.toServer {
		return msg('c', "")
	}
	return ready
}

// offerPacket is the startup packet as a client in this mode sends it.
func (m mode) offerPacket(t failer) []byte {
	t.Helper()
	var sent bytes.Buffer
	send(t, pgwire.Client(playback{Writer: &sent}, &pgwire.ClientConfig{Offer: m.offer}), hello)
	return sent.Bytes()
}

// acceptance is a greeting that acknowledges the mode.
func (m mode) acceptance(t failer) []byte {
	t.Helper()
	acknowledgement := negotiate.AcknowledgementName + "\x00" + agree(t, m).Paired().Acknowledgement() + "\x00"
	return slices.Concat(greeting[:len(greeting)-len(ready)], msg('S', acknowledgement), ready)
}

// A tape is a playback that remembers what was done to it.
type tape struct {
	playback
	written bytes.Buffer
	closed  bool
}

func newTape(parts ...io.Reader) *tape {
	t := new(tape)
	t.playback = playback{Reader: io.MultiReader(parts...), Writer: &t.written}
	return t
}

func (t *tape) Close() error                  { t.closed = true; return nil }
func (*tape) SetReadDeadline(time.Time) error { return nil }

// bounds are the limits of a receiver's configuration.
type bounds struct{ window, message int }

// receiver returns the route's receiving end, which has started up and goes on with src.
func (r route) receiver(t failer, src io.Reader, b bounds) (*pgwire.Conn, *tape) {
	t.Helper()
	if r.toServer {
		raw := newTape(bytes.NewReader(r.offerPacket(t)), src)
		server := pgwire.Server(raw, &pgwire.Config{Settings: permissive(), Linger: -1, MaxMessageSize: b.message})
		expect(t, server, hello)
		send(t, server, greeting)
		raw.written.Reset()
		return server, raw
	}
	acceptance := r.acceptance(t)
	raw := newTape(bytes.NewReader(acceptance), src)
	client := pgwire.Client(raw, &pgwire.ClientConfig{Offer: r.offer, MaxWindow: b.window, MaxMessageSize: b.message})
	send(t, client, hello)
	expect(t, client, acceptance)
	raw.written.Reset()
	return client, raw
}

// sender returns the route's sending end, which has started up and reads no more.
func (r route) sender(t failer) (*pgwire.Conn, *tape) {
	t.Helper()
	return route{r.mode, !r.toServer}.receiver(t, strings.NewReader(""), bounds{})
}

// sent returns what the route's real sender makes of some Writes.
func (r route) sent(t failer, writes ...[]byte) []byte {
	t.Helper()
	conn, raw := r.sender(t)
	defer conn.Close()
	for _, p := range writes {
		send(t, conn, p)
	}
	return bytes.Clone(raw.written.Bytes())
}

func inPieces(stream []byte, size int) io.Reader {
	return &dribble{Reader: bytes.NewReader(stream), sizes: []int{size}}
}

// sample is a short exchange with plain and compressed messages, and two frames.
func (r route) sample() [][]byte {
	return [][]byte{
		copyData(prose(1, 150)), msg('N', "plain"), copyData(noise(1, 110)), r.boundary(), copyData(prose(1, 150)),
	}
}

// passes checks that some Writes come out as they went in, each before the next is made.
func (r route) passes(t *testing.T, writes ...[]byte) {
	t.Helper()
	sender, raw := r.sender(t)
	receiver, in := r.receiver(t, nil, bounds{})
	defer receiver.Close()
	defer sender.Close()
	in.Reader = &raw.written
	for _, p := range writes {
		send(t, sender, p)
		expect(t, receiver, p)
	}
	if sender.Stats().Sent.Wrappers == 0 {
		t.Fatal("nothing was compressed")
	}
}
