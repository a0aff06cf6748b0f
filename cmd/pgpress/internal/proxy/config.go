// Package proxy relays PostgreSQL connections and compresses one of their two
// legs. Authentication passes through, so it holds no password, and it never
// reads SQL.
package proxy

import (
	"cmp"
	"crypto/tls"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/negotiate"
	"github.com/pgpress/pgpress/pgwire"
)

// A Role says which leg a Proxy compresses.
type Role uint8

const (
	// Serve stands beside the database, and compresses towards its clients.
	Serve Role = iota
	// Connect stands beside the clients, and compresses towards its upstream.
	Connect
)

// What the zero fields of a Config mean.
const (
	DefaultMaxConnections = 10_000
	DefaultMaxMemory      = 128 << 20
	DefaultStartupTimeout = time.Minute
	DefaultDialTimeout    = 10 * time.Second
	DefaultKeepAlive      = 15 * time.Second

	defaultWatchPeriod    = 500 * time.Millisecond
	defaultDepartureGrace = 10 * time.Second
)

// A Config configures a Proxy. Only Upstream is required.
type Config struct {
	Role     Role
	Upstream *Upstream

	// Settings say what Serve's clients may have. The zero Settings forbid compression.
	Settings guc.Settings
	// Offer is what Connect asks of its upstream.
	Offer negotiate.Offer

	// Certificate, unless it is nil, lets clients use TLS.
	Certificate *Certificate
	// ClientCA, unless it is nil, refuses a login without a certificate that it
	// has signed. It needs a Certificate.
	ClientCA *ClientCA
	// Allow, unless it is empty, refuses clients at other addresses.
	Allow Networks
	// Balancers must begin each connection with a PROXY header, which names the client.
	Balancers Networks
	// TLSPolicy says who may log in without TLS.
	TLSPolicy TLSPolicy
	// AllowTrust passes on the logins that the upstream accepts with no
	// challenge. Otherwise only Connect does, for its own operating-system user.
	AllowTrust bool

	// MaxConnections limits sessions. Cancel requests do not count.
	MaxConnections int
	// MaxMemory is the bytes that the sessions may hold together to compress and decompress.
	MaxMemory int64
	// StartupTimeout is the time from accepting a client to its first ReadyForQuery.
	StartupTimeout time.Duration
	// DialTimeout is the time to reach one of the upstream's hosts, TLS
	// included. The upstream's connect_timeout overrides it.
	DialTimeout time.Duration
	// KeepAlive is the silence before and between TCP probes. Negative is off.
	KeepAlive time.Duration
	// StallTimeout is how long a client may take none of the output that is
	// waiting for it. Zero is no limit.
	StallTimeout time.Duration

	// Logger gets a line for each connection. Nil is silent.
	Logger *zap.Logger
	// Trace follows the compressed leg.
	Trace pgwire.Trace
	// Warn hears, once each, of what the user asked for and cannot have. Nil
	// means the Logger.
	Warn func(text string)

	budget *pgwire.Budget // of MaxMemory
	totals *pgwire.Totals // of the compressed leg
	// watchPeriod is the time between the watchdog's checks.
	watchPeriod time.Duration
	// departureGrace is how long the upstream may take nothing from a client that
	// has closed, and how long a plain client that has been sent all has to close.
	departureGrace time.Duration
}

func (c Config) withDefaults() Config {
	c.MaxConnections = cmp.Or(c.MaxConnections, DefaultMaxConnections)
	c.budget = pgwire.NewBudget(cmp.Or(c.MaxMemory, DefaultMaxMemory))
	c.totals = new(pgwire.Totals)
	c.StartupTimeout = cmp.Or(c.StartupTimeout, DefaultStartupTimeout)
	c.DialTimeout = cmp.Or(c.DialTimeout, DefaultDialTimeout)
	c.KeepAlive = cmp.Or(c.KeepAlive, DefaultKeepAlive)
	c.Logger = cmp.Or(c.Logger, zap.NewNop())
	if c.Warn == nil {
		c.Warn = func(text string) { c.Logger.Warn(text) }
	}
	c.watchPeriod = cmp.Or(c.watchPeriod, defaultWatchPeriod)
	c.departureGrace = cmp.Or(c.departureGrace, defaultDepartureGrace)
	return c
}

// clientLeg leaves the startup timeout and the logging to the session, which
// knows both legs.
func (c Config) clientLeg() *pgwire.Config {
	leg := &pgwire.Config{RequireTLS: c.TLSPolicy == TLSRequired || c.ClientCA != nil, StartupTimeout: -1, Budget: c.budget}
	if c.Certificate != nil {
		leg.TLS = c.Certificate.tlsConfig()
	}
	if c.ClientCA != nil {
		base := leg.TLS.Clone()
		leg.TLS.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.ClientCA.verifying(base), nil }
	}
	if c.Role == Serve {
		leg.Settings = c.Settings
		leg.Totals = c.totals
		leg.Trace = c.Trace
	}
	return leg
}
