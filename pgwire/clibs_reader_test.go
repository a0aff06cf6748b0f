//go:build clibs

package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// A clibEncoding is a way for a C library to write a frame of a known size.
type clibEncoding struct {
	algorithm byte
	open      func(size int) (clib.Encoder, error)
}

func clibZstd(options clib.ZstdOptions, declareSize bool) clibEncoding {
	return clibEncoding{clib.Zstd, func(size int) (clib.Encoder, error) {
		if declareSize {
			options.ContentSize = size
		}
		return clib.NewZstdEncoder(options)
	}}
}

func clibLZ4(options clib.LZ4Options, declareSize bool) clibEncoding {
	return clibEncoding{clib.LZ4, func(size int) (clib.Encoder, error) {
		if declareSize {
			options.ContentSize = size
		}
		return clib.NewLZ4Encoder(options)
	}}
}

var clibDataEncodings = map[string]clibEncoding{
	"default":  clibZstd(clib.ZstdOptions{WindowLog: 16}, false),
	"checksum": clibZstd(clib.ZstdOptions{WindowLog: 16, Checksum: true, Level: 12}, false),
	"size":     clibZstd(clib.ZstdOptions{WindowLog: 16}, true),
	"1 KiB":    clibZstd(clib.ZstdOptions{WindowLog: 10, Level: -3}, false),
}

var clibMessagesEncodings = map[string]clibEncoding{
	"zstd":             clibZstd(clib.ZstdOptions{}, false),
	"zstd checksum":    clibZstd(clib.ZstdOptions{Checksum: true, Level: -3}, false),
	"zstd size":        clibZstd(clib.ZstdOptions{Checksum: true, Level: 17}, true),
	"zstd long":        clibZstd(clib.ZstdOptions{Long: true, WindowLog: 23}, false),
	"lz4":              clibLZ4(clib.LZ4Options{}, false),
	"lz4 checksums":    clibLZ4(clib.LZ4Options{Checksum: true, BlockChecksum: true}, false),
	"lz4 size":         clibLZ4(clib.LZ4Options{Level: 9, BlockSize: clib.Block256KiB}, true),
	"lz4 independent":  clibLZ4(clib.LZ4Options{Independent: true, BlockSize: clib.Block1MiB}, false),
	"lz4 large blocks": clibLZ4(clib.LZ4Options{BlockSize: clib.Block4MiB, Checksum: true}, false),
}

// frame flushes after each part.
func (e clibEncoding) frame(t *testing.T, parts [][]byte) (frame []byte) {
	t.Helper()
	encoder, err := e.open(len(slices.Concat(parts...)))
	replayCheck(t, err)
	defer encoder.Close()
	for _, part := range parts {
		frame, err = encoder.Encode(frame, part, clib.Flush)
		replayCheck(t, err)
	}
	frame, err = encoder.Encode(frame, nil, clib.End)
	replayCheck(t, err)
	return frame
}

// clibEachCut calls test with a frame, or several, cut into payloads in many
// ways. Its content is a single CopyData, which every receiver takes: parts that
// make compressed, stored and run-length blocks, and that refer far back.
func clibEachCut(t *testing.T, encode func(parts [][]byte) []byte, test func(message []byte, payloads [][]byte)) {
	t.Helper()
	sample := func(size int) (message, stream []byte) {
		text := clibText(0, size)
		noise := clibNoise(0, size/4)
		parts := [][]byte{nil, text, noise, make([]byte, size), noise, text[:size/2]}
		message = clib.Message('d', slices.Concat(parts...))
		parts[0] = message[:5]
		return message, encode(parts)
	}
	message, stream := sample(160)
	for at := 1; at < len(stream); at++ {
		test(message, [][]byte{stream[:at], stream[at:]})
	}
	test(message, slices.Collect(slices.Chunk(stream, 1)))

	message, stream = sample(300_000)
	for _, size := range []int{1009, 131_591, len(stream)} {
		test(message, slices.Collect(slices.Chunk(stream, size)))
	}
}

func clibWrap(payloads [][]byte, wrap func(payload []byte) []byte) (wire []byte) {
	for _, payload := range payloads {
		wire = append(wire, wrap(payload)...)
	}
	return wire
}

func clibDataWrapper(payload []byte) []byte { return clib.Message('z', payload) }

// clibReadAsClient checks that libpq and our client both get want out of a reply.
func clibReadAsClient(t *testing.T, format negotiate.Format, reply, want []byte) {
	t.Helper()
	greeting := replayEncode(t, replayGreeting...)
	ready := clib.Message('Z', []byte("I"))
	wire := slices.Concat(greeting, reply, ready)
	want = slices.Concat(greeting, want, ready)

	libpq := clibFormats[format].newClient()
	libpq.Sent("Q")
	_, _ = libpq.Write(wire)
	replayCheck(t, libpq.Close())
	clibEqual(t, libpq.Plain(), want)

	conn := pgwire.Client(replayConn{bytes.NewReader(wire), io.Discard}, &pgwire.ClientConfig{Offer: negotiate.Offer{Format: format}})
	defer conn.Close()
	_, err := conn.Write(replayEncode(t, &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30}))
	replayCheck(t, err)
	got, err := io.ReadAll(conn)
	replayCheck(t, err)
	clibEqual(t, got, want)
}

func TestClientReadsCMessagesFrames(t *testing.T) {
	for name, encoding := range clibMessagesEncodings {
		t.Run(name, func(t *testing.T) {
			// The message crosses two frames, with skippable ones all round.
			encode := func(parts [][]byte) []byte {
				return slices.Concat(clib.SkippableFrame(nil), encoding.frame(t, parts[:2]),
					clib.SkippableFrame([]byte("skip")), encoding.frame(t, parts[2:]), clib.SkippableFrame([]byte("x")))
			}
			wrap := func(payload []byte) []byte { return clib.CompressedMessages(encoding.algorithm, "", payload) }
			clibEachCut(t, encode, func(message []byte, payloads [][]byte) {
				clibReadAsClient(t, negotiate.CompressedMessages, clibWrap(payloads, wrap), message)
			})
		})
	}
}

func TestClientReadsCDataFrames(t *testing.T) {
	for name, encoding := range clibDataEncodings {
		t.Run(name, func(t *testing.T) {
			encode := func(parts [][]byte) []byte { return encoding.frame(t, parts) }
			clibEachCut(t, encode, func(message []byte, payloads [][]byte) {
				clibReadAsClient(t, negotiate.CompressedData, clibWrap(payloads, clibDataWrapper), message)
			})
		})
	}
	for size := range 2 {
		t.Run(fmt.Sprint("skippable", size), func(t *testing.T) {
			clibReadAsClient(t, negotiate.CompressedData, clibDataWrapper(clib.SkippableFrame(make([]byte, size))), nil)
		})
	}
}

func TestServerReadsCDataFrames(t *testing.T) {
	startup := replayEncode(t, clibData.startup())
	for name, encoding := range clibDataEncodings {
		t.Run(name, func(t *testing.T) {
			encode := func(parts [][]byte) []byte { return encoding.frame(t, parts) }
			clibEachCut(t, encode, func(message []byte, payloads [][]byte) {
				wire := slices.Concat(startup, clibWrap(payloads, clibDataWrapper), clibCopyDone)
				conn := pgwire.Server(replayConn{bytes.NewReader(wire), io.Discard}, nil)
				defer conn.Close()
				replayReadStartup(t, conn)
				_, err := conn.Write(replayEncode(t, replayGreeting...))
				replayCheck(t, err)
				got, err := io.ReadAll(conn)
				replayCheck(t, err)
				clibEqual(t, got, slices.Concat(message, clibCopyDone))
			})
		})
	}
}
