package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/sockdiag"
)

// upstreamParameter holds, in a stream's URL, the connection string of its server.
const upstreamParameter = "upstream"

// limits leave the number of connections to the proxies, and give each a window
// of its own, so that a server that stops reading holds up no other.
var limits = &http.HTTP2Config{
	MaxConcurrentStreams:          1 << 20,
	MaxReceiveBufferPerStream:     2 << 20, // as OpenSSH's own window
	MaxReceiveBufferPerConnection: 1 << 30,
}

// A Proxy serves the connections to one upstream.
type Proxy interface {
	Serve(ln net.Listener) error
	// Probe fails if the upstream cannot be reached.
	Probe(ctx context.Context) error
}

// A StartFunc returns the Proxy for a connection string.
type StartFunc func(upstream string) (Proxy, error)

// Serve is the far end. It calls start once for each upstream that the near end
// names, and returns when its input ends.
func Serve(stdin io.Reader, stdout io.WriteCloser, start StartFunc) error {
	if _, err := io.WriteString(stdout, greeting); err != nil {
		return err
	}
	far := &farEnd{start: start, routes: map[string]route{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /probe", far.probe)
	mux.HandleFunc("GET /carried", reportCarried)
	mux.HandleFunc("POST /", far.carry)
	server := &http.Server{Handler: mux, Protocols: onlyHTTP2(), HTTP2: limits}

	ln := newHandoff()
	go ln.give(joinPipes(stdin, stdout, func() { ln.Close() }))
	if err := server.Serve(ln); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

type farEnd struct {
	start StartFunc

	mu     sync.Mutex
	routes map[string]route // by upstream
}

// A route is a running Proxy, and its listener.
type route struct {
	Proxy
	entrance *handoff
}

func (f *farEnd) probe(w http.ResponseWriter, r *http.Request) {
	route, err := f.routeFor(r)
	if err == nil {
		err = route.Probe(r.Context())
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

// reportCarried answers with the bytes that sshd's socket has sent and received.
func reportCarried(w http.ResponseWriter, _ *http.Request) {
	var nearIP, farIP string
	var nearPort, farPort uint16
	// Without the variable the addresses are invalid, and the lookup fails.
	_, _ = fmt.Sscan(os.Getenv("SSH_CONNECTION"), &nearIP, &nearPort, &farIP, &farPort)
	near, _ := netip.ParseAddr(nearIP)
	far, _ := netip.ParseAddr(farIP)
	socket, err := sockdiag.Lookup(netip.AddrPortFrom(far, farPort), netip.AddrPortFrom(near, nearPort))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotImplemented)
		return
	}
	fmt.Fprintln(w, socket.Sent+socket.Received)
}

// carry joins a stream to a connection: the request's body is what the client
// sends, and the response's body is what it receives.
func (f *farEnd) carry(w http.ResponseWriter, r *http.Request) {
	socket, err := f.dial(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer socket.Close()
	defer context.AfterFunc(r.Context(), func() { socket.Close() })() // when the stream is reset
	go func() {
		if _, err := io.Copy(socket, r.Body); err == nil {
			_ = socket.CloseWrite() // Replies may still be due.
		}
	}()
	response := flushingWriter{w}
	if _, err := response.Write(nil); err == nil { // The near end waits for the header.
		_, _ = io.Copy(response, socket) // Either side's failure ends the stream.
	}
}

// dial returns a real socket, because a proxy asks the system about its peers.
func (f *farEnd) dial(r *http.Request) (*net.UnixConn, error) {
	route, err := f.routeFor(r)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	route.entrance.give(theirs)
	return ours, nil
}

func (f *farEnd) routeFor(r *http.Request) (route, error) {
	upstream := r.URL.Query().Get(upstreamParameter)
	f.mu.Lock()
	defer f.mu.Unlock()
	if started, ok := f.routes[upstream]; ok {
		return started, nil
	}
	proxy, err := f.start(upstream)
	if err != nil {
		return route{}, err
	}
	entrance := newHandoff()
	go func() { _ = proxy.Serve(entrance) }() // It ends with the process.
	f.routes[upstream] = route{proxy, entrance}
	return f.routes[upstream], nil
}

type flushingWriter struct{ response http.ResponseWriter }

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.response.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(w.response).Flush()
}
