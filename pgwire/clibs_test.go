//go:build clibs

package pgwire_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgpress/pgpress/internal/testkit/clib"
	"github.com/pgpress/pgpress/negotiate"
)

// The clibs_*_test.go files set pgpress against libzstd and liblz4, under the
// rules of the C peers. This one holds what they share.

// clibFormats maps each format to the C client's offer, and to that client.
var clibFormats = map[negotiate.Format]struct {
	option, value string
	newClient     func() *clib.Receiver
}{
	negotiate.CompressedData:     {"_pq_.compression", "zstd", clib.NewDataClient},
	negotiate.CompressedMessages: {"_pq_.supported_compressions", "zstd,lz4", clib.NewMessagesClient},
}

// clibText returns bytes that compress about as well as rows do.
func clibText(seed, size int) []byte {
	var text []byte
	for i := seed; len(text) < size; i++ {
		text = fmt.Appendf(text, "%d\tcustomer-%d\tshipped\t%d.99\n", i, i*i%977, i%31)
	}
	return text[:size]
}

// clibNoise returns bytes that do not compress.
func clibNoise(seed, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8)}).Read(noise)
	return noise
}

// clibAcknowledgement is what a pgpress server adds to the startup.
func clibAcknowledgement(format negotiate.Format) []byte {
	return clib.Message('S', []byte(negotiate.AcknowledgementName+"\x00"+format.String()+"\x00"))
}

// clibFataler is a *testing.T or a *rapid.T.
type clibFataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func clibEqual(t clibFataler, got, want []byte) {
	t.Helper()
	if bytes.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("got %d plain bytes, want %d; they differ from offset %d", len(got), len(want), at)
}

func clibWantShape(t *testing.T, peer *clib.Receiver, suffix string) {
	t.Helper()
	if got := peer.Shape(); !strings.HasSuffix(got, suffix) {
		t.Errorf("the shape is %q, want it to end %q", got, suffix)
	}
}

// clibWrite writes the messages in pieces of the given size.
func clibWrite(t *testing.T, w io.Writer, size int, messages ...[]byte) {
	t.Helper()
	for piece := range slices.Chunk(slices.Concat(messages...), size) {
		_, err := w.Write(piece)
		replayCheck(t, err)
	}
}

// clibOutput returns how many plain bytes came out of wrappers.
func clibOutput(peer *clib.Receiver) (total int) {
	for _, w := range peer.Wrappers() {
		total += w.Output
	}
	return total
}
