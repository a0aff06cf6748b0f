package pgwire_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

// operations are scripts in which a line from the client and one from the server take turns.
var operations = map[string][]string{
	"query":       {"Q", "T D D C Z"},
	"error":       {"Q", "T D E Z"},
	"cancel":      {"Q", "T D D", "", "D E Z"},
	"pipeline":    {"P B D E H", "1 2 T D s", "E S B E S", "D C Z 2 D C Z"},
	"COPY FROM":   {"Q", "G", "d d c", "C Z"},
	"COPY TO":     {"Q", "H d d c C Z"},
	"failed COPY": {"Q d", "G E Z", "d d c", ""},
	"CopyFail":    {"Q", "G", "d f", "E Z"},
}

func spell(line string, seed uint64) (stream []byte) {
	for i, typ := range []byte(strings.ReplaceAll(line, " ", "")) {
		if typ == 'Z' {
			stream = append(stream, ready...)
		} else {
			stream = wire.Append(stream, typ, prose(seed+uint64(i), 200))
		}
	}
	return stream
}

func TestNoOperationUpsetsTheNext(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		for first, one := range operations {
			for second, other := range operations {
				t.Run(first+" then "+second, func(t *testing.T) { converse(t, r.mode, slices.Concat(one, other)) })
			}
		}
	}, toClient)
}

// converse checks that both ends read what they would on a plain connection.
func converse(t *testing.T, m mode, lines []string) {
	client, near := route{m, false}.receiver(t, nil, bounds{})
	server, far := route{m, true}.receiver(t, nil, bounds{})
	defer server.Close()
	defer client.Close()
	near.Reader = &far.written
	far.Reader = &near.written
	from := client
	to := server
	for i, line := range lines {
		stream := spell(line, uint64(i))
		send(t, from, stream)
		expect(t, to, stream)
		from, to = to, from
	}
}
