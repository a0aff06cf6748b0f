//go:build slow

package pgwire_test

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/wire"
)

func TestMessagesOver16MiB(t *testing.T) {
	source := bytes.Repeat(slices.Concat(prose(0, 700_001), noise(0, 350_000)), 40)
	eachRoute(t, func(t *testing.T, r route) {
		for _, size := range []int{16<<20 - 5, 16<<20 - 4, 16 << 20, 16<<20 + 5, 40 << 20} {
			r.passes(t, copyData(source[:size]), copyData(source[:200]), r.boundary())
		}
	})
}

func TestExactMultiplesOfLargeSizes(t *testing.T) {
	sizes := []int{32 << 10, 64 << 10, 128 << 10, 192 << 10, 256 << 10, 512 << 10, 1 << 20}
	compressible := copyData(prose(0, 1000)) // Noise by itself may go plain.
	for _, source := range [][]byte{prose(0, 1<<20+1), noise(0, 1<<20+1)} {
		messages := around(source, sizes...)
		eachRoute(t, func(t *testing.T, r route) {
			for _, message := range messages {
				r.passes(t, message, r.boundary(), compressible) // from the start of a frame
			}
			r.passes(t, slices.Concat(messages...))
		})
	}
}

func TestTheLargestPayloadOfLibpq(t *testing.T) {
	const payload, blocks = 16_842_752, 256
	body := noise(0, 16<<20-wire.HeaderSize)
	frame := []byte(zstdHeader)
	for block := range slices.Chunk(copyData(body), 16<<20/blocks) {
		frame = append(frame, zstdRaw(string(block))...)
		frame = append(frame, strings.Repeat(zstdRaw(""), (payload-16<<20)/blocks/3-1)...)
	}
	if len(frame) < payload-blocks || len(frame) > payload {
		t.Fatalf("the payload has %d bytes", len(frame))
	}
	eachRoute(t, func(t *testing.T, r route) {
		r.accepts(t, bytes.NewReader(r.inOneWrapper(string(frame))), bounds{}, copyData(body))
	}, inData)
}

func TestLimitOfAWrappersOutputInCompressedMessages(t *testing.T) {
	r := route{mode: zstdMode}
	gibibyte := zstdRaw(header('d', 1<<30-wire.HeaderSize)) + zstdRun(1<<30-wire.HeaderSize)
	stream := r.inOneWrapper(zstdHeader, strings.Repeat(gibibyte, 16), zstdRaw("d"))
	conn, _ := r.receiver(t, bytes.NewReader(stream), bounds{})
	defer conn.Close()
	n, err := io.Copy(io.Discard, conn)
	wantViolation(t, err, "yields more than")
	if n != 16<<30 {
		t.Errorf("it yields %d bytes first", n)
	}
}

// The client begins to read only when the server has given up waiting for it.
func TestALastErrorWaitsForASlowReader(t *testing.T) {
	client, server := connect(t, dataMode, unbuffered())
	goroutines := runtime.NumGoroutine()
	rows := msg('D', string(noise(0, 100_000)))
	send(t, client, msg('Q', "never read"))
	send(t, server, rows, lastWord)
	must(t, server.Close())
	awaitGoroutines(t, goroutines)
	expect(t, client, rows)
	fatal(t, client)
}
