package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// farURL is needed by HTTP. Its host is never looked up.
const farURL = "http://far.invalid/"

var errLost = errors.New("the ssh connection was lost")

// A link is the HTTP/2 connection over one ssh process.
type link struct {
	*process
	transport *http.Transport
}

func startLink(ctx context.Context, o Options) (*link, error) {
	p, err := startProcess(ctx, o)
	if err != nil {
		return nil, err
	}
	unused := make(chan net.Conn, 1)
	unused <- p.conn
	dialOnce := func(context.Context, string, string) (net.Conn, error) {
		select {
		case conn := <-unused:
			return conn, nil
		default:
			return nil, errLost
		}
	}
	l := &link{p, &http.Transport{Protocols: onlyHTTP2(), HTTP2: limits, DialContext: dialOnce, DisableCompression: true}}
	// Until one request has been answered, each of several would dial.
	ctx, cancel := context.WithTimeout(ctx, o.StartTimeout)
	defer cancel()
	if _, err := l.get(ctx, farURL); err != nil {
		l.stop()
		return nil, fmt.Errorf("pgpress on %s does not answer: %w", o.Destination, err)
	}
	return l, nil
}

func (l *link) get(ctx context.Context, url string) (string, error) {
	body, err := l.request(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxLoginOutput))
	return strings.TrimSpace(string(text)), err
}

func urlFor(path, upstream string) string {
	return farURL + path + "?" + url.Values{upstreamParameter: {upstream}}.Encode()
}

// request returns the response's body, or as an error the far end's refusal.
func (l *link) request(ctx context.Context, method, url string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, maxLoginOutput)) // A part of it will do.
		return nil, errors.New(strings.TrimSpace(string(reason)))
	}
	return response.Body, nil
}

// dial opens a stream, and returns a socket that is joined to it.
func (l *link) dial(ctx context.Context, upstream string) (net.Conn, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	stream, reset := context.WithCancel(context.WithoutCancel(ctx))
	end := func() {
		reset()
		ours.Close()
	}
	defer context.AfterFunc(ctx, end)()
	replies, err := l.request(stream, http.MethodPost, urlFor("", upstream), requestBody{ours})
	if err != nil {
		end()
		theirs.Close()
		return nil, err
	}
	go func() {
		_, _ = io.Copy(ours, replies) // The proxy learns of a failure when the socket closes.
		end()
		replies.Close()
	}()
	return theirs, nil
}

// A requestBody outlasts its Close, which comes while replies are still to be
// written to the socket.
type requestBody struct{ socket *net.UnixConn }

func (b requestBody) Read(p []byte) (int, error) { return b.socket.Read(p) }

func (b requestBody) Close() error { return b.socket.CloseRead() }
