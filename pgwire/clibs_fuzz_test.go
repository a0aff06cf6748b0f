//go:build clibs

package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/pgwire"
)

func hasCReceiver(r route) bool { return standard(r) && (inZstd(r) || inLZ4(r)) }

// readInC plays a stream to the C receiver of a route.
func (r route) readInC(t failer, stream []byte) reading {
	t.Helper()
	peer := clib.NewDataClient()
	opening := greeting
	if r.toServer {
		peer = clib.NewDataServer()
		opening = r.offerPacket(t)
		peer.Sent("Z")
	} else {
		if r.listsTypes() {
			peer = clib.NewMessagesClient()
		}
		peer.Sent("P") // An extended query without its Sync: libpq is never idle.
	}
	send(t, peer, opening)
	_, _ = peer.Write(stream)
	err := peer.Close()
	return reading{peer.Plain()[len(opening):], err}
}

func mentionsAny(err error, causes ...string) bool {
	return err != nil && slices.ContainsFunc(causes, func(cause string) bool { return strings.Contains(err.Error(), cause) })
}

// onlyCRefuses lists what pgpress takes, or leaves to the driver, on purpose.
func onlyCRefuses(r route, err error) bool {
	return mentionsAny(err, "before AuthenticationOk", "without negotiation") || // a startup message comes late
		mentionsAny(err, "above 30000") || // in a plain message
		r.listsTypes() && mentionsAny(err, "unknown algorithm 1", "'Z' inside a wrapper")
}

// onlyWeRefuse lists our own limits.
func onlyWeRefuse(err error) bool {
	return !errors.Is(err, pgwire.ErrProtocol) && errors.Is(err, io.ErrUnexpectedEOF) || // the stream ends inside a block
		mentionsAny(err, "in a row yield nothing")
}

// FuzzReaderAgainstC plays forged streams to our receivers and to the C ones.
// Both must refuse, or both read the same. A payload that only our codecs call
// corrupt is left to FuzzDecoderAgainstC.
func FuzzReaderAgainstC(f *testing.F) {
	routes := slices.DeleteFunc(allRoutes(), func(r route) bool { return !hasCReceiver(r) })
	addScripts(f, routes)
	f.Fuzz(func(t *testing.T, which byte, script string, cut byte) {
		r := routes[int(which)%len(routes)]
		stream := forge(t, r, script)
		ours := r.read(t, inPieces(stream, 1+int(cut)), 1<<16)
		if errors.Is(ours.err, errTooMuch) || errors.Is(ours.err, codec.ErrWindow) && r.listsTypes() {
			return
		}
		inC := r.readInC(t, stream)
		switch {
		case ours.err == nil && inC.err == nil && bytes.Equal(ours.plain, inC.plain):
		case !agreeSoFar(ours.plain, inC.plain):
			t.Fatalf("%s reads other bytes\nours: %v\nC: %v", r, ours, inC)
		case ours.err != nil && inC.err != nil:
		case onlyCRefuses(r, inC.err), onlyWeRefuse(ours.err):
		case mentionsAny(ours.err, ": zstd: ", ": lz4: "):
		default:
			t.Fatalf("%s\nours: %v\nC: %v", r, ours, inC)
		}
	})
}
