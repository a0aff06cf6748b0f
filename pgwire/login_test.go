package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

func TestWhenAVersionReplyMayCome(t *testing.T) {
	declined := versionReply(v30, offerData, offerColumns, offerRepeats)
	older := versionReply(v30)
	for name, c := range map[string]struct {
		version    uint32
		said, seen [][]byte // seen is nil for a refusal
	}{
		"twice, as from PgBouncer": {v30, [][]byte{declined, declined, askPassword, greeting}, [][]byte{askPassword, greeting}},
		"twice, with a version":    {v32, [][]byte{declined, declined, greeting}, [][]byte{older, greeting}},
		"after AuthenticationOk":   {v30, [][]byte{askPassword, authenticated, declined, ready}, [][]byte{askPassword, greeting}},
		"before and after":         {v30, [][]byte{declined, authenticated, versionReply(v30, "_pq_.x"), ready}, [][]byte{authenticated, versionReply(v30, "_pq_.x"), ready}},
		"contradicting":            {v30, [][]byte{declined, older, greeting}, nil},
		"in the dialogue":          {v30, [][]byte{askPassword, declined, greeting}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			client := pgwire.Client(newTape(bytes.NewReader(slices.Concat(c.said...))), nil)
			send(t, client, startupPacket(c.version))
			got, err := io.ReadAll(client)
			if c.seen == nil {
				wantViolation(t, err, "NegotiateProtocolVersion")
				return
			}
			must(t, err)
			sameBytes(t, got, slices.Concat(c.seen...))
			if stats := client.Stats(); stats.Format != negotiate.NoFormat {
				t.Errorf("got %+v", stats)
			}
		})
	}
}

func TestAnOfferShrinksToFitTheStartupPacket(t *testing.T) {
	level := compress.Method{Level: 6}
	for _, c := range []struct {
		offer negotiate.Offer
		room  int
		want  string // the acknowledgement, or empty for a refusal
	}{
		{negotiate.Offer{}, 200, "data,columns,repeats"},
		{negotiate.Offer{}, 40, "data"},
		{negotiate.Offer{Method: level}, 40, "data"},
		{negotiate.Offer{Method: compress.Method{Algorithm: compress.LZ4}}, 40, "data"},
		{negotiate.Offer{}, 0, "none"},
		{negotiate.Offer{Mode: negotiate.Require}, 40, "data"},
		{negotiate.Offer{Mode: negotiate.Require}, 0, ""},
	} {
		padding := startup.MaxSize - c.room - len(startupPacket(v30, "options", ""))
		packet := startupPacket(v30, "options", strings.Repeat("x", padding))
		var up, down bytes.Buffer
		client := pgwire.Client(playback{Reader: &down, Writer: &up}, &pgwire.ClientConfig{Offer: c.offer})
		_, err := client.Write(packet)
		if c.want == "" {
			if !errors.Is(err, negotiate.ErrDeclined) || !strings.Contains(err.Error(), "no room") || up.Len() > 0 {
				t.Errorf("%+v: got %v after %d bytes", c, err, up.Len())
			}
			continue
		}
		must(t, err)
		server := pgwire.Server(playback{Reader: &up, Writer: &down}, nil)
		expect(t, server, packet)
		send(t, server, greeting)
		receive(t, client, down.Len())
		if got := client.Stats(); got.Acknowledgement() != c.want || (got.Reason == "") == (c.want == "none") {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
