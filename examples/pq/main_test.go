package main

import (
	"strings"
	"testing"

	"github.com/pgpress/pgpress/examples/internal/servertest"
)

func TestRun(t *testing.T) {
	servertest.WantTrace(t)
	url := servertest.Start(t).URL()
	var out strings.Builder
	servertest.Check(t, run(t.Context(), url+"&compression=prefer", &out))

	servertest.Connect(t, url+servertest.Plain).Want(
		"SELECT format('%d paid orders, worth %.2f', count(*), sum(total)) FROM orders WHERE status = 'paid'",
		strings.TrimSpace(out.String()))
}
