package proxy

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/pgtest"
	"github.com/pgpress/pgpress/internal/wire"
)

var done = &pgproto3.CommandComplete{}

func TestBetweenTransactions(t *testing.T) {
	// Each step is the client's message types, or after "<" the status of a
	// ReadyForQuery that ends a reply, or after "." that of one by itself. Only the
	// last step leaves the session idle.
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

		"a failed COPY and then a query":   "PBESdcSQ <I .I <I",
		"a failed COPY and then Execute":   "PBESdcSPBES <I .I <I",
		"Syncs that a failed COPY ignored": "PBESdSdcSQ <I <I",
		"a Sync by itself":                 "QSQ <I .I <I",
	} {
		for _, cut := range []int{1, 4, 1000} {
			var a activity
			steps := strings.Fields(script)
			for i, step := range steps {
				note := a.noteRequests
				var stream []byte
				if before, isReply := map[byte]byte{'<': wire.DataRow, '.': wire.NoticeResponse}[step[0]]; isReply {
					note = a.noteReplies
					stream = wire.Append(rows(before, 100), wire.ReadyForQuery, []byte(step[1:]))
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
	for range 2 {
		server.send(done, ready)
		client.expect("CZ")
	}
	client.send(query) // It comes too late, and must not run.
	client.expectFatal("57P01", "shutting down")
	server.expectEnd()
	far.line(t, shutDown)
}

func TestDismissalWaitsBehindAFailedCopy(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t, pgtest.Options{})
	r := start(t, db.Addr(), Config{AllowTrust: true})
	client := dial(t, r.addr)
	// until returns the types of the replies up to the first of the given type.
	until := func(last byte) (kinds string) {
		for !strings.HasSuffix(kinds, string(last)) {
			kinds += string(must(readMessage(client, maxGreetingSize)).kind())
		}
		return kinds
	}
	client.send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": pgtest.User}})
	until(wire.ReadyForQuery)
	client.send(&pgproto3.Query{String: "create table t (a int)"})
	until(wire.ReadyForQuery)

	// This is what libpq sends, but without waiting.
	client.send(&pgproto3.Parse{Query: "copy missing from stdin"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{},
		&pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}, &pgproto3.Sync{},
		&pgproto3.Query{String: "insert into t select 1 from pg_sleep(0.5)"})
	until(wire.ReadyForQuery)
	client.expect("Z")
	r.DismissIdle()
	client.expect("CZ")
	client.expectFatal("57P01", "shutting down")
}

func TestDisconnectionDoesNotPassForARollback(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	client, server := upstream.logIn(r.addr)
	client.send(query)
	server.expect("Q")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_ = r.Shutdown(ctx)
	client.expectFatal("57P01", "may still complete and commit")
}

func TestDismissalIsNeverInsideAMessage(t *testing.T) {
	t.Parallel()
	upstream := newMock(t)
	r := start(t, upstream.plain(), Config{AllowTrust: true})
	client, server := upstream.logIn(r.addr)
	client.send(query)
	server.expect("Q")
	notification := encode(&pgproto3.NotificationResponse{Channel: "orders", Payload: "new"})
	server.write(slices.Concat(encode(done), encode(ready), notification[:8]))
	client.expect("CZ")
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
	server.send(done, ready)
	client.expect("CZ")
	client.expectFatal("57P01", "shutting down")
	silent.expectFatal("57P01", "shutting down")
}
