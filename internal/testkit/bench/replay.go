//go:build linux

package main

import (
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

const anyPort = "127.0.0.1:0"

// A script has the reply to each query. A server that replays one does no work
// of its own, which could hide pgpress's, and takes any number of connections.
type script map[string][]byte

func (s script) serve(conn net.Conn) error {
	backend := pgproto3.NewBackend(conn, conn)
	if _, err := backend.ReceiveStartupMessage(); err != nil {
		return err
	}
	reply := greeting
	for {
		for chunk := range slices.Chunk(reply, sendBuffer) {
			if _, err := conn.Write(chunk); err != nil {
				return err
			}
		}
		msg, err := backend.Receive()
		query, ok := msg.(*pgproto3.Query)
		if !ok {
			return err
		}
		reply = s[query.String]
	}
}

// fetch is the client's side. It reads the reply and keeps none of it.
func (s script) fetch(conn net.Conn, query string) error {
	if _, err := conn.Write(queryMessage(query)); err != nil {
		return err
	}
	return skip(conn, len(s[query]))
}

// time returns the seconds that a fetch takes.
func (s script) time(conn net.Conn, query string) float64 {
	start := time.Now()
	must(s.fetch(conn, query))
	return time.Since(start).Seconds()
}

func skip(r io.Reader, size int) error {
	_, err := io.CopyN(io.Discard, r, int64(size))
	return err
}

func logIn(conn net.Conn) {
	get(conn.Write(startupPacket))
	must(skipReply(conn))
}

// embed returns the address of a server that replays a script from behind
// pgwire.Server.
func (b *bench) embed(s script, settings guc.Settings) string {
	cfg := &pgwire.Config{Settings: settings}
	return b.listen(func(raw net.Conn) error {
		conn := pgwire.Server(raw, cfg)
		defer conn.Close()
		return s.serve(conn)
	})
}

// listen returns the address of a server that lasts for the section. Its
// clients must have left by then, and are the ones to report an error.
func (b *bench) listen(serve func(net.Conn) error) string {
	return b.serveOn(get(net.Listen("tcp", anyPort)), serve)
}

// serveOn is listen for a listener of any kind.
func (b *bench) serveOn(ln net.Listener, serve func(net.Conn) error) string {
	var running sync.WaitGroup
	running.Go(func() { _ = accept(ln, &running, serve) })
	b.later(func() {
		ln.Close()
		running.Wait()
	})
	return ln.Addr().String()
}

func accept(ln net.Listener, running *sync.WaitGroup, serve func(net.Conn) error) error {
	for {
		conn, err := ln.Accept()
		if err != nil {
			return err
		}
		running.Go(func() {
			defer conn.Close()
			_ = serve(conn)
		})
	}
}

// dial returns a connection that lasts for the section.
func (b *bench) dial(addr string) net.Conn {
	conn := get(new(net.Dialer).DialContext(b.ctx, "tcp", addr))
	b.later(func() { conn.Close() })
	return conn
}
