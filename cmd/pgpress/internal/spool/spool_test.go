package spool

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A destination takes as long over each Write as the test says.
type destination struct {
	text  bytes.Buffer
	delay func() error
}

func (d *destination) Write(p []byte) (int, error) {
	if err := d.delay(); err != nil {
		return 0, err
	}
	return d.text.Write(p)
}

// manyLines come to several times the queue's size.
const manyLines = 5000

func writeLines(w io.Writer, n int) {
	for i := range n {
		fmt.Fprintf(w, "%999d\n", i)
	}
}

func TestNothingIsLostWhileTheDestinationKeepsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dst := &destination{delay: func() error {
			time.Sleep(patience / 2)
			return nil
		}}
		w := New(dst, func(int64) { t.Error("lines were dropped") })
		writeLines(w, manyLines)
		w.Flush()
		var want bytes.Buffer
		writeLines(&want, manyLines)
		if !bytes.Equal(dst.text.Bytes(), want.Bytes()) {
			t.Errorf("%d bytes arrived of %d", dst.text.Len(), want.Len())
		}
	})
}

func TestBlockedDestinationCostsOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		unblock := make(chan error)
		dst := &destination{delay: func() error { return <-unblock }}
		var w *Writer
		w = New(dst, func(dropped int64) { fmt.Fprintln(w, "dropped", dropped) })
		began := time.Now()
		writeLines(w, manyLines)
		w.Flush()
		if waited := time.Since(began); waited != patience {
			t.Errorf("waited for %v", waited)
		}

		close(unblock)
		synctest.Wait()
		fmt.Fprintln(w, "later")
		w.Flush()
		var want strings.Builder
		writeLines(&want, manyLines-int(w.Dropped()))
		fmt.Fprintf(&want, "dropped %d\nlater\n", w.Dropped())
		if w.Dropped() == 0 || dst.text.String() != want.String() {
			t.Errorf("%d lines were dropped, and %d bytes arrived of %d", w.Dropped(), dst.text.Len(), want.Len())
		}
	})
}

func TestFailedWritesAreCounted(t *testing.T) {
	failure := errors.New("no space left")
	dst := &destination{delay: func() error { return failure }}
	var reported int64
	w := New(dst, func(dropped int64) { reported += dropped })
	writeLines(w, 3)
	w.Flush()
	failure = nil
	fmt.Fprintln(w, "later")
	w.Flush()
	if w.Dropped() != 3 || reported != 3 || dst.text.String() != "later\n" {
		t.Errorf("%d lines were dropped, %d were reported, and %q arrived", w.Dropped(), reported, &dst.text)
	}
}
