//go:build linux

package main

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// relayTo returns a server that joins each client to addr, with pump at work in
// both directions until either side leaves.
func relayTo(addr string, pump func(dst io.Writer, src io.Reader) (int64, error)) func(net.Conn) error {
	return func(client net.Conn) error {
		server, err := net.Dial("tcp", addr)
		if err != nil {
			return err
		}
		go func() {
			_, _ = pump(server, client)
			server.Close()
		}()
		_, err = pump(client, server)
		return err
	}
}

// A meter counts the bytes that a relay passes on.
type meter struct{ bytes atomic.Int64 }

func (m *meter) Write(p []byte) (int, error) {
	m.bytes.Add(int64(len(p)))
	return len(p), nil
}

func (m *meter) pump(dst io.Writer, src io.Reader) (int64, error) {
	return io.Copy(dst, io.TeeReader(src, m))
}

// A link is a network, as a relay imitates it.
type link struct {
	name  string
	rate  float64       // bits per second each way; zero needs no relay
	delay time.Duration // each way
}

var hundredMbit = link{name: "100 Mbit", rate: 100e6}

// across returns an address that leads to addr over the link.
func (b *bench) across(l link, addr string) string {
	if l.rate == 0 {
		return addr
	}
	return b.listen(relayTo(addr, l.pump))
}

type packet struct {
	data    []byte
	arrival time.Time
}

// pump keeps a timetable, so that oversleeping delays a packet but takes nothing
// from the rate, and a link that was idle has saved up no credit.
func (l link) pump(dst io.Writer, src io.Reader) (n int64, err error) {
	const queueing = 20 // packets, each of which takes a millisecond to send
	inFlight := make(chan packet, queueing+l.delay/time.Millisecond)
	go l.schedule(src, inFlight)
	for p := range inFlight {
		// A shorter sleep would last far longer than asked.
		if wait := time.Until(p.arrival); wait > 100*time.Microsecond {
			time.Sleep(wait)
		}
		if err == nil { // Otherwise only drain, so that schedule can end.
			_, err = dst.Write(p.data)
			n += int64(len(p.data))
		}
	}
	return n, err
}

func (l link) schedule(src io.Reader, inFlight chan<- packet) {
	defer close(inFlight)
	buffer := make([]byte, int(l.rate/8/1000))
	free := time.Now() // when the link has sent all that it was given
	for {
		n, err := src.Read(buffer)
		if now := time.Now(); now.After(free) {
			free = now
		}
		free = free.Add(time.Duration(float64(n) * 8 / l.rate * float64(time.Second)))
		inFlight <- packet{data: bytes.Clone(buffer[:n]), arrival: free.Add(l.delay)}
		if err != nil {
			return
		}
	}
}
