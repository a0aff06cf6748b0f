package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"
)

func TestReadsEndWithTheRecord(t *testing.T) {
	near, far := net.Pipe()
	conn := newRecordConn(near)
	short := []byte("\x17\x03\x03\x00\x02hi")
	long := append([]byte("\x17\x03\x03\x40\x00"), make([]byte, 1<<14)...)
	stream := slices.Concat(short, long, short)
	resume := make(chan struct{})
	go func() {
		defer far.Close()
		_, _ = far.Write(stream[:len(short)+2])
		<-resume
		_, _ = far.Write(stream[len(short)+2:])
	}()

	space := make([]byte, len(stream))
	got := slices.Clone(space[:must(conn.Read(space))])
	_ = conn.SetReadDeadline(time.Now().Add(time.Millisecond))
	if _, err := conn.Read(space); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("inside a header, got %v", err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	close(resume)
	for len(got) < len(short)+len(long) {
		got = append(got, space[:must(conn.Read(space))]...)
	}
	if rest := must(io.ReadAll(conn)); len(rest) != len(short) || !slices.Equal(append(got, rest...), stream) {
		t.Errorf("read %d bytes and then %d, of %d", len(got), len(rest), len(stream))
	}
}
