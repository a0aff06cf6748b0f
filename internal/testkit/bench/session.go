//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/internal/memconn"
	"github.com/pgpress/pgpress/pgwire"
)

// A session is a pgwire.Server and a pgwire.Client that have logged in, with
// memory in place of the network. One goroutine works both ends.
type session struct {
	ends  [2]*pgwire.Conn  // by side
	wires [2]*bytes.Buffer // what each side has sent, and the other has yet to read
}

// readBuffer is shared, so that no session's heap includes it.
var readBuffer = make([]byte, 128*kib)

// When a session's server sends the rows that it has been given. Neither depends on
// a clock, so a pause of this process changes no byte.
const (
	atEndOfReply = time.Hour
	atEachWrite  = -1 // as the proxy does
)

func newSession(m mode, settings guc.Settings, linger time.Duration) *session {
	up := new(bytes.Buffer)
	down := new(bytes.Buffer)
	config := &pgwire.Config{Settings: settings, Linger: linger}
	s := &session{
		ends: [2]*pgwire.Conn{
			client: pgwire.Client(memconn.New(down, up), &pgwire.ClientConfig{Offer: m.offer}),
			server: pgwire.Server(memconn.New(up, down), config),
		},
		wires: [2]*bytes.Buffer{client: up, server: down},
	}
	get(s.ends[client].Write(startupPacket))
	get(pgproto3.NewBackend(s.ends[server], nil).ReceiveStartupMessage())
	get(s.ends[server].Write(greeting))
	must(skipReply(s.ends[client]))
	must(m.checkTerms(s.ends[client].Stats().Terms))
	return s
}

// send writes a turn, and returns its size on the wire.
func (s *session) send(t turn) int {
	before := s.wires[t.sender].Len()
	for piece := range slices.Chunk(t.plain, t.writeSize) {
		get(s.ends[t.sender].Write(piece))
	}
	return s.wires[t.sender].Len() - before
}

// discard reads a turn as fast as it can.
func (s *session) discard(t turn) {
	for left := len(t.delivered()); left > 0; {
		left -= get(s.ends[t.receiver()].Read(readBuffer[:min(left, len(readBuffer))]))
	}
}

// verify reads a turn, and fails unless it is what was written.
func (s *session) verify(t turn) {
	for want := range slices.Chunk(t.delivered(), len(readBuffer)) {
		got := readBuffer[:len(want)]
		_, err := io.ReadFull(s.ends[t.receiver()], got)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = errors.New("a whole message was written, and has not arrived")
		}
		must(err)
		if !bytes.Equal(got, want) {
			must(errors.New("what arrived is not what was sent"))
		}
	}
}

// drain reads as much of an unfinished turn as has been sent.
func (s *session) drain(t turn) {
	for {
		_, err := s.ends[t.receiver()].Read(readBuffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
		must(err)
	}
}

// carry holds a conversation, checks every byte, and returns the size of each
// side's measured turns on the wire.
func (s *session) carry(c conversation) (sizes [2]int) {
	for _, t := range c {
		sent := s.send(t)
		s.verify(t)
		if t.measured {
			sizes[t.sender] += sent
		}
	}
	for _, end := range s.ends {
		if n, err := end.Read(readBuffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			must(errors.Join(fmt.Errorf("%d bytes arrived after the last turn", n), err))
		}
	}
	return sizes
}

// time holds a conversation, and returns the CPU time of the measured turns.
func (s *session) time(c conversation) (total cost) {
	for _, t := range c {
		start := cpuTime()
		s.send(t)
		written := cpuTime()
		s.discard(t)
		if t.measured {
			total.write += written - start
			total.read += cpuTime() - written
		}
	}
	return total
}

func (s *session) close() {
	for _, end := range s.ends {
		end.Close()
	}
}

// wireSize is the size of a conversation on a new connection at default settings.
func wireSize(m mode, c conversation) int {
	s := newSession(m, defaults(), atEndOfReply)
	defer s.close()
	sizes := s.carry(c)
	return sizes[client] + sizes[server]
}

// timeModes returns the least CPU time that a conversation takes in each mode,
// and then in each further trial.
func (b *bench) timeModes(c conversation, in []mode, further ...trial) []cost {
	var trials []trial
	for _, m := range in {
		s := newSession(m, framed(), atEndOfReply)
		defer s.close()
		s.carry(c)
		trials = append(trials, func() cost { return s.time(c) })
	}
	return b.leastCosts(append(trials, further...))
}
