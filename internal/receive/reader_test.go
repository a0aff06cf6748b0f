package receive

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pgpress/pgpress/compress"
	"github.com/pgpress/pgpress/internal/codec"
	"github.com/pgpress/pgpress/internal/link"
	"github.com/pgpress/pgpress/internal/wire"
	"github.com/pgpress/pgpress/negotiate"
)

var (
	row   = wire.Append(nil, wire.DataRow, []byte("\x00\x01\x00\x00\x00\x05hello"))
	ready = wire.Append(nil, wire.ReadyForQuery, []byte("I"))
)

// newClient returns the Reader of a client that has logged in with standard CompressedData.
func newClient(t *testing.T, src io.Reader, options Options) *Reader {
	l := link.New(link.Client)
	l.Agree(negotiate.Terms{Format: negotiate.CompressedData}, true)
	l.Observe(wire.ReadyForQuery)
	r := NewReader(src, l, options)
	t.Cleanup(r.Close)
	return r
}

// frame returns a wrapper for each segment, and then the one that ends their frame.
func frame(t *testing.T, segments ...[]byte) (wrappers, end []byte) {
	t.Helper()
	e := codec.Encoder{Method: compress.Method{Algorithm: compress.Zstd}, MaxWindow: 64 << 10}
	for _, segment := range segments {
		payload, err := e.Append(nil, segment)
		if err != nil {
			t.Fatal(err)
		}
		wrappers = wire.Append(wrappers, wire.Wrapper, payload)
	}
	return wrappers, wire.Append(nil, wire.Wrapper, e.End(nil))
}

func TestWrappersAndPlainMessagesComeOutInOrder(t *testing.T) {
	many := bytes.Repeat(row, 2000)
	wrappers, end := frame(t, many[:7], many[7:])
	stream, want := slices.Concat(row, wrappers, row, end, ready), slices.Concat(row, many, row, ready)
	for _, src := range []io.Reader{
		bytes.NewReader(stream),
		iotest.OneByteReader(bytes.NewReader(stream)),
		iotest.DataErrReader(bytes.NewReader(stream)),
	} {
		if err := iotest.TestReader(newClient(t, src, Options{}), want); err != nil {
			t.Errorf("from a %T: %.200v", src, err)
		}
	}
}

func TestAnErrorOfTheSourceLosesNothing(t *testing.T) {
	wrappers, end := frame(t, row)
	r := newClient(t, iotest.TimeoutReader(iotest.OneByteReader(bytes.NewReader(slices.Concat(wrappers, end)))), Options{})
	if got, err := io.ReadAll(r); len(got) > 0 || !errors.Is(err, iotest.ErrTimeout) {
		t.Fatalf("before the timeout, got %q and %v", got, err)
	}
	if got, err := io.ReadAll(r); !bytes.Equal(got, row) || err != nil {
		t.Errorf("after the timeout, got %q and %v", got, err)
	}
}

func TestAStreamThatEndsInsideAMessageIsCutShort(t *testing.T) {
	wrapper, _ := frame(t, row)
	halfARow, _ := frame(t, row[:7])
	for _, stream := range [][]byte{row[:3], row[:7], wrapper[:len(wrapper)-1], halfARow} {
		if _, err := io.ReadAll(newClient(t, bytes.NewReader(stream), Options{})); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%q: got %v", stream, err)
		}
	}
}

func TestAViolationNamesItsCauseAndIsFinal(t *testing.T) {
	open, end := frame(t, row)
	halfARow, _ := frame(t, row[:7])
	notARow, _ := frame(t, ready)
	longRow, _ := frame(t, wire.Append(nil, wire.DataRow, make([]byte, 101)))
	for cause, stream := range map[string][]byte{
		"the frame is still open":              open,
		"follows the end of the frame":         slices.Concat(open, end, open),
		"interrupts a compressed one":          halfARow,
		"not allowed inside a wrapper":         notARow,
		"101 bytes is above MaxMessageSize":    longRow,
		"a wrapper of 20000000 bytes is above": wire.AppendHeader(nil, wire.Wrapper, 20_000_000),
	} {
		r := newClient(t, bytes.NewReader(slices.Concat(stream, ready)), Options{MaxMessageSize: 100})
		got, err := io.ReadAll(r)
		if err == nil || !strings.Contains(err.Error(), cause) || bytes.Contains(got, ready) {
			t.Errorf("got %q and %v, want %q", got, err, cause)
		}
		if n, again := r.Read(make([]byte, 100)); n > 0 || !errors.Is(again, err) {
			t.Errorf("after %q, a Read gives %d bytes and %v", cause, n, again)
		}
	}
}
