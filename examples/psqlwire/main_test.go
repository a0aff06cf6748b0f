package main

import (
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestServe(t *testing.T) {
	servertest.WantTrace(t)
	url := servertest.Serve(t, serve)
	plain := servertest.Connect(t, url+servertest.Plain).Rows("SELECT")
	if got := strings.Count(plain, "hello from row"); got != rows {
		t.Fatalf("got %d rows, want %d", got, rows)
	}
	for name, mode := range servertest.Modes {
		t.Run(name, func(t *testing.T) {
			conn := servertest.Connect(t, url+mode)
			conn.Want("SELECT", plain)
			servertest.WantShrunk(t, conn.Stats().Received)
		})
	}
}
