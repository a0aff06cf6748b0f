package ssh

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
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

// A StartFunc starts to serve the connections to one upstream, which ln yields.
type StartFunc func(upstream string, ln net.Listener) error

// Serve is the far end. It calls start once for each upstream that the near end
// names, and returns when its input ends.
func Serve(stdin io.Reader, stdout io.WriteCloser, start StartFunc) error {
	if _, err := io.WriteString(stdout, greeting); err != nil {
		return err
	}
	far := &farEnd{start: start, listeners: map[string]*handoff{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(http.ResponseWriter, *http.Request) {})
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

	mu        sync.Mutex
	listeners map[string]*handoff // by upstream
}

// carry joins a stream to a connection: the request's body is what the client
// sends, and the response's body is what it receives.
func (f *farEnd) carry(w http.ResponseWriter, r *http.Request) {
	socket, err := f.dial(r.URL.Query().Get(upstreamParameter))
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
func (f *farEnd) dial(upstream string) (*net.UnixConn, error) {
	ln, err := f.listenerFor(upstream)
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	ln.give(theirs)
	return ours, nil
}

func (f *farEnd) listenerFor(upstream string) (*handoff, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if ln, started := f.listeners[upstream]; started {
		return ln, nil
	}
	ln := newHandoff()
	if err := f.start(upstream, ln); err != nil {
		return nil, err
	}
	f.listeners[upstream] = ln
	return ln, nil
}

type flushingWriter struct{ response http.ResponseWriter }

func (w flushingWriter) Write(p []byte) (int, error) {
	n, err := w.response.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(w.response).Flush()
}
