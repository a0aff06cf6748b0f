package proxy

import (
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"
)

func TestOutcomeAtBothEnds(t *testing.T) {
	t.Parallel()
	ask := func(client, server *peer) {
		client.send(query)
		server.expect("Q")
	}
	replicate := func(client, server *peer) {
		ask(client, server)
		server.send(&pgproto3.CopyBothResponse{})
		client.expect("W")
	}
	terminate := func(client, server *peer) {
		client.send(&pgproto3.Terminate{})
		server.expect("X")
	}
	leave := func(client, server *peer) {
		client.closeWrite()
		server.expectEnd()
	}
	say := func(messages ...pgproto3.Message) func(client, server *peer) {
		return func(_, server *peer) { server.send(messages...) }
	}
	// After the steps the server closes.
	type steps []func(client, server *peer)
	for name, c := range map[string]struct {
		steps steps
		want  outcome
	}{
		"Terminate":                         {steps{terminate}, served},
		"an idle client closes":             {steps{leave}, served},
		"a half-close is answered":          {steps{ask, leave, say(done, ready)}, served},
		"the backend is terminated":         {steps{ask, say(fatal("57P01"))}, served},
		"a standby stops":                   {steps{replicate, terminate}, served},
		"a primary stops":                   {steps{replicate, say(done)}, served},
		"an idle backend dies":              {nil, failed},
		"the backend dies in a query":       {steps{ask}, failed},
		"the backend dies before Terminate": {steps{ask, terminate}, failed},
		"the backend resets":                {steps{ask, func(_, server *peer) { server.reset() }}, failed},
		"the primary is cut off":            {steps{replicate}, failed},
		"the standby is cut off":            {steps{replicate, leave}, failed},
		"a transaction is left open":        {steps{ask, say(done, &pgproto3.ReadyForQuery{TxStatus: 'T'}), leave}, failed},
	} {
		t.Run(name, func(t *testing.T) {
			upstream := newMock(t)
			connect, serve := startPair(t, upstream.plain(), Config{})
			client, server := upstream.logIn(connect.addr)
			for _, step := range c.steps {
				step(client, server)
			}
			_ = server.Close()
			must(io.ReadAll(client))
			_ = client.Close()
			connect.line(t, c.want)
			serve.line(t, c.want)
		})
	}
}

func TestClientThatLeavesForWantOfTLSIsLogged(t *testing.T) {
	r := start(t, newMock(t).plain(), Config{Role: Connect})
	client := dial(t, r.addr)
	client.send(&pgproto3.SSLRequest{})
	must(io.ReadFull(client, make([]byte, 1)))
	_ = client.Close()
	if line := r.line(t, abandoned); line["error"] != errLeftForTLS.Error() || r.logs.FilterLevelExact(zap.InfoLevel).Len() != 1 {
		t.Errorf("logged %v", r.logs.All())
	}
}
