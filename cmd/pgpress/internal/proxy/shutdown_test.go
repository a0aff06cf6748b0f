package proxy

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/wire"
)

func TestBetweenTransactions(t *testing.T) {
	// Each step is the client's message types, or after "<" the status of a
	// ReadyForQuery. Only the last step leaves the session idle.
	for name, script := range map[string]string{
		"a query":               "Q <I",
		"a transaction":         "Q <T Q <E Q <I",
		"pipelined queries":     "QQQ <I <I <I",
		"pipelined Syncs":       "PBESBES <I <I",
		"a Sync still to come":  "PBESBEH <I S <I",
		"a function call":       "FF <I <I",
		"COPY":                  "Qddc <I",
		"COPY with Execute":     "PBES dd c S <I",
		"COPY and then a query": "PBESdfSQ <I <I",
	} {
		for _, cut := range []int{1, 4, 1000} {
			var a activity
			steps := strings.Fields(script)
			for i, step := range steps {
				note := a.noteRequests
				var stream []byte
				if step[0] == '<' {
					note = a.noteReplies
					stream = wire.Append(rows(wire.DataRow, 100), wire.ReadyForQuery, []byte(step[1:]))
				} else {
					for _, kind := range []byte(step) {
						stream = wire.Append(stream, kind, []byte("Z"))
					}
				}
				for len(stream) > 0 {
					n := min(cut, len(stream))
					note(stream[:n])
					stream = stream[n:]
					if want := i == len(steps)-1 && len(stream) == 0; a.dismissIfIdle() != want {
						t.Fatalf("%s, in pieces of %d: in step %d idle is not %v", name, cut, i, want)
					}
				}
			}
		}
	}
}

func TestDismissalWaitsForThePipeline(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	near, far := startPair(t, upstream.plain(), Config{})
	client, server := upstream.logIn(near.addr)
	client.send(query, query)
	server.expect("QQ")
	far.DismissIdle()
	server.send(ready)
	client.expect("Z")
	server.send(&pgproto3.EmptyQueryResponse{}, ready)
	client.expect("IZ")
	client.send(query) // It comes too late, and must not run.
	client.expectFatal("57P01", "shutting down")
	server.expectEnd()
	far.line(t, shutDown)
}

func TestDismissalIsNeverInsideAMessage(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	client, server := upstream.logIn(r.addr)
	client.send(query)
	server.expect("Q")
	notification := encode(&pgproto3.NotificationResponse{Channel: "orders", Payload: "new"})
	server.write(append(encode(ready), notification[:8]...))
	client.expect("Z")
	r.DismissIdle()
	server.write(notification[8:])
	client.expect("A")
	client.expectFatal("57P01", "shutting down")
}

func TestDismissalSparesANewLogin(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	silent, _ := upstream.logIn(r.addr)
	client, server := upstream.begin(r.addr)
	r.DismissIdle()
	server.send(&pgproto3.AuthenticationOk{}, ready)
	client.expect("RZ")
	server.send(&pgproto3.NoticeResponse{})
	client.expect("N")
	client.send(query)
	server.expect("Q")
	server.send(ready)
	client.expect("Z")
	client.expectFatal("57P01", "shutting down")
	silent.expectFatal("57P01", "shutting down")
}
