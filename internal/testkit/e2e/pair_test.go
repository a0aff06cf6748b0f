//go:build slow && unix

package e2e

import (
	"cmp"
	"slices"
	"syscall"
	"testing"
)

// A pair is the two proxies, as processes:
//
//	client → front → connect → middle → serve → upstream
type pair struct {
	t              *testing.T
	mode           mode
	front, middle  *relay
	connect, serve *proxy
}

// A route is what a scenario changes about a pair.
type route struct {
	upstream     string   // serve's, if not the database
	serveFlags   []string // added to the mode's
	connectFlags []string
	middleQuery  string // the parameters of connect's URL for serve, if it is to have TLS, whose bytes the middle then counts too

	serveBinary, connectBinary string // if not the one under test
}

func startPair(db *database, m mode, r route) *pair {
	db.t.Helper()
	p := &pair{t: db.t, mode: m, front: newRelay(db.t), middle: newRelay(db.t)}
	if r.upstream == "" {
		r.upstream = db.Addr()
	}
	middle := "postgres://" + p.middle.addr() + "?" + cmp.Or(r.middleQuery, "sslmode=disable")
	p.serve = &proxy{db: db, entrance: p.middle, args: slices.Concat([]string{"serve", "--upstream", r.upstream}, m.serve, r.serveFlags)}
	p.connect = &proxy{db: db, entrance: p.front, args: slices.Concat([]string{"connect", "--upstream", middle}, m.connect, r.connectFlags)}
	p.serve.binary = r.serveBinary
	p.connect.binary = r.connectBinary
	p.serve.start()
	p.connect.start()
	return p
}

// addr is where clients connect.
func (p *pair) addr() string { return p.front.addr() }

// savesDownstream fails unless, during the work, the middle leg carried at most
// that share of the bytes that the clients received.
func (p *pair) savesDownstream(share float64, work func()) {
	p.t.Helper()
	plain := p.front.down.Load()
	wire := p.middle.down.Load()
	work()
	p.checkShare("downstream", p.middle.down.Load()-wire, p.front.down.Load()-plain, share)
}

// savesUpstream is the same for what the clients sent. A mode that does not
// compress that must add next to nothing.
func (p *pair) savesUpstream(share float64, work func()) {
	p.t.Helper()
	if !p.mode.compressesCopy {
		share = 1.01
	}
	plain := p.front.up.Load()
	wire := p.middle.up.Load()
	work()
	p.checkShare("upstream", p.middle.up.Load()-wire, p.front.up.Load()-plain, share)
}

func (p *pair) checkShare(direction string, wire, plain int64, share float64) {
	p.t.Helper()
	if p.mode.mayGoPlain {
		share = max(share, 1.01)
	}
	got := float64(wire) / float64(plain)
	p.t.Logf("%s: %d bytes in the middle for %d, or %.3f", direction, wire, plain, got)
	if wire == 0 || got > share {
		p.t.Errorf("%s: want some bytes, and at most %.2f", direction, share)
	}
}

// A proxy is one end of a pair.
type proxy struct {
	*process
	db       *database
	entrance *relay
	binary   string // if not the one under test
	args     []string

	addr, metrics string // they change with each start
}

func (p *proxy) name() string { return p.args[0] }

func (p *proxy) start() {
	p.db.t.Helper()
	p.process = p.db.start(cmp.Or(p.binary, pgpress), slices.Concat(p.args, []string{"--listen=127.0.0.1:0", "--metrics=127.0.0.1:0"})...)
	bound := p.await(&p.stderr, `listening.*?(127\.0\.0\.1:\d+).*metrics.*?(127\.0\.0\.1:\d+)\D`)
	p.addr = bound[1]
	p.metrics = bound[2]
	p.entrance.pointAt(p.addr)
}

func (p *proxy) restart(by syscall.Signal) {
	p.t.Helper()
	p.entrance.pointAt("") // a stranger may get the old port
	p.signal(by)
	if status := p.status(); by != syscall.SIGKILL && status != 0 {
		p.t.Fatalf("%s: %s", p.name(), p.cmd.ProcessState)
	}
	p.start()
}
