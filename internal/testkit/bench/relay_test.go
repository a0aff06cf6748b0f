//go:build linux

package main

import (
	"bytes"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestLinkKeepsRateAndDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := link{rate: 10e6, delay: 20 * time.Millisecond}
		second := bytes.Repeat([]byte("0123456"), 1_250_000/7)
		src, sender := io.Pipe()
		go func() {
			time.Sleep(time.Minute) // which must earn no credit
			get(sender.Write(second))
			sender.Close()
		}()
		var got bytes.Buffer
		start := time.Now()
		get(l.pump(&got, src))
		took := time.Since(start).Round(time.Millisecond)
		if want := time.Minute + time.Second + l.delay; took != want {
			t.Errorf("took %v, want %v", took, want)
		}
		if !bytes.Equal(got.Bytes(), second) {
			t.Error("the bytes changed on the way")
		}
	})
}
