package pgwire_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/startup"
	"github.com/pgpress/pgpress/internal/testkit/captures"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// replayConn is a connection whose peer has been recorded.
type replayConn struct {
	io.Reader
	io.Writer
}

func (replayConn) Close() error                     { return nil }
func (replayConn) LocalAddr() net.Addr              { return &net.UnixAddr{} }
func (replayConn) RemoteAddr() net.Addr             { return &net.UnixAddr{} }
func (replayConn) SetDeadline(time.Time) error      { return nil }
func (replayConn) SetReadDeadline(time.Time) error  { return nil }
func (replayConn) SetWriteDeadline(time.Time) error { return nil }

// replayPieces reads in pieces whose sizes spread from 1 byte to 64 KiB.
type replayPieces struct {
	src io.Reader
	rng *rand.Rand
}

func (r replayPieces) Read(p []byte) (int, error) {
	return r.src.Read(p[:min(len(p), 1+r.rng.IntN(1<<r.rng.IntN(17)))])
}

// replayEachWay runs a test for each way in which the bytes may arrive.
func replayEachWay(t *testing.T, c captures.Capture, test func(t *testing.T, src io.Reader)) {
	ways := map[string]io.Reader{
		"whole":    bytes.NewReader(c.Wire),
		"bytewise": iotest.OneByteReader(bytes.NewReader(c.Wire)),
	}
	for seed := range uint64(3) {
		ways[fmt.Sprint("seed", seed)] = replayPieces{bytes.NewReader(c.Wire), rand.New(rand.NewPCG(seed, 0))}
	}
	for name, src := range ways {
		t.Run(c.String()+"/"+name, func(t *testing.T) { test(t, src) })
	}
}

func replayCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replayEncode(t testing.TB, messages ...pgproto3.Message) (encoded []byte) {
	t.Helper()
	for _, msg := range messages {
		var err error
		encoded, err = msg.Encode(encoded)
		replayCheck(t, err)
	}
	return encoded
}

// replayGreeting is the least that a server says to finish the startup.
var replayGreeting = []pgproto3.Message{&pgproto3.AuthenticationOk{}, &pgproto3.ReadyForQuery{TxStatus: 'I'}}

// replayBareStartup returns the capture's startup message without the offer.
func replayBareStartup(c captures.Capture) *pgproto3.StartupMessage {
	parameters := maps.Clone(c.Startup)
	maps.DeleteFunc(parameters, func(name, _ string) bool { return startup.IsOurOption(name) })
	return &pgproto3.StartupMessage{ProtocolVersion: c.Protocol, Parameters: parameters}
}

// replayToClient returns what a driver reads when the server sends src.
func replayToClient(t *testing.T, c captures.Capture, src io.Reader, cfg pgwire.ClientConfig) ([]byte, error) {
	t.Helper()
	cfg.Offer.Format = negotiate.CompressedData
	if c.Format == captures.Messages {
		cfg.Offer.Format = negotiate.CompressedMessages
	}
	conn := pgwire.Client(replayConn{src, io.Discard}, &cfg)
	defer conn.Close()
	_, err := conn.Write(replayEncode(t, replayBareStartup(c)))
	replayCheck(t, err)
	return io.ReadAll(conn)
}

// replayHidden returns the capture's NegotiateProtocolVersion if that only
// declines our offer, for then the client keeps it from the driver.
func replayHidden(c captures.Capture) []byte {
	var reply pgproto3.NegotiateProtocolVersion
	typ, body, rest, _ := wire.Cut(c.Wire)
	if typ != 'v' || reply.Decode(body) != nil || !slices.Equal(reply.UnrecognizedOptions, []string{"_pq_.compression"}) {
		return nil
	}
	return c.Wire[:len(c.Wire)-len(rest)]
}

func TestClientDecodesCaptures(t *testing.T) {
	for _, c := range captures.From(captures.Backend) {
		var cfg pgwire.ClientConfig
		if c.Name == "zstd_long" {
			cfg.MaxWindow = 128 << 20
		}
		replayEachWay(t, c, func(t *testing.T, src io.Reader) {
			plain, err := replayToClient(t, c, src, cfg)
			replayCheck(t, err)
			replayCheck(t, c.Verify(slices.Concat(replayHidden(c), plain)))
		})
	}
}

func TestClientRefusesCaptures(t *testing.T) {
	all := captures.From(captures.Backend)
	for name, tt := range map[string]struct {
		cfg  pgwire.ClientConfig
		want error
	}{
		"zstd_long":         {pgwire.ClientConfig{}, codec.ErrWindow},
		"rejected_required": {pgwire.ClientConfig{Offer: negotiate.Offer{Mode: negotiate.Require}}, negotiate.ErrDeclined},
	} {
		c := all[slices.IndexFunc(all, func(c captures.Capture) bool { return c.Name == name })]
		replayEachWay(t, c, func(t *testing.T, src io.Reader) {
			if _, err := replayToClient(t, c, src, tt.cfg); !errors.Is(err, tt.want) {
				t.Errorf("got %v, want %v", err, tt.want)
			}
		})
	}
}

func replayReadStartup(t *testing.T, src io.Reader) *pgproto3.StartupMessage {
	t.Helper()
	msg, err := pgwire.ReadStartup(src)
	replayCheck(t, err)
	return msg.(*pgproto3.StartupMessage)
}

func TestServerDecodesCaptures(t *testing.T) {
	for _, c := range captures.From(captures.Frontend) {
		packet := c.Wire[:len(replayEncode(t, &pgproto3.StartupMessage{Parameters: c.Startup}))]
		replayEachWay(t, c, func(t *testing.T, src io.Reader) {
			conn := pgwire.Server(replayConn{src, io.Discard}, nil)
			defer conn.Close()
			got := replayReadStartup(t, conn)
			want := replayBareStartup(c)
			if got.ProtocolVersion != want.ProtocolVersion || !maps.Equal(got.Parameters, want.Parameters) {
				t.Errorf("the inner server got %v, want %v", got, want)
			}
			_, err := conn.Write(replayEncode(t, replayGreeting...))
			replayCheck(t, err)
			rest, err := io.ReadAll(conn)
			replayCheck(t, err)
			replayCheck(t, c.Verify(slices.Concat(packet, rest)))
		})
	}
}

func TestReaderDecodesCaptures(t *testing.T) {
	for _, c := range captures.From(captures.Frontend) {
		replayEachWay(t, c, func(t *testing.T, src io.Reader) {
			var plain bytes.Buffer
			in := pgwire.NewReader(src)
			defer in.Close()
			agreed, err := negotiate.Server(replayReadStartup(t, io.TeeReader(in, &plain)), guc.Default())
			replayCheck(t, err)
			out := pgwire.NewCompressWriter(pgwire.NewSocketWriter(io.Discard), agreed)
			defer out.Close()
			in.Pair(out)
			for _, msg := range replayGreeting {
				replayCheck(t, out.Send(msg))
			}
			_, err = plain.ReadFrom(in)
			replayCheck(t, err)
			replayCheck(t, c.Verify(plain.Bytes()))
		})
	}
}
