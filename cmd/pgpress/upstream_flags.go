package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

// toStderr is the value of a bare --trace.
const toStderr = "-"

// upstreamFlags say where a proxy connects to, and how.
type upstreamFlags struct {
	address                string
	dialTimeout, keepAlive duration
	trace                  string
}

func (f *upstreamFlags) register(cmd *cobra.Command) {
	f.dialTimeout, f.keepAlive = duration(proxy.DefaultDialTimeout), duration(proxy.DefaultKeepAlive)
	flags := cmd.Flags()
	flags.StringVar(&f.address, "upstream", "", "`ADDR` to connect to: host:port, a Unix socket, or a libpq connection string or URL")
	flags.Var(&f.dialTimeout, "dial-timeout", "time to reach one upstream host, TLS included")
	flags.Var(&f.keepAlive, "keepalive", "silence before and between TCP keepalive probes; 0 turns them off")
	flags.StringVar(&f.trace, "trace", "", "print each message, rows included, to stderr or a `FILE` (default $PQTRACE)")
	flags.Lookup("trace").NoOptDefVal = toStderr
}

// apply sets the Upstream, DialTimeout and KeepAlive of cfg.
func (f *upstreamFlags) apply(cfg *proxy.Config) (err error) {
	if f.dialTimeout == 0 {
		return errors.New("--dial-timeout must be above 0")
	}
	cfg.DialTimeout, cfg.KeepAlive = time.Duration(f.dialTimeout), cmp.Or(time.Duration(f.keepAlive), -1)
	if cfg.Upstream, err = proxy.ParseUpstream(f.address); err != nil {
		return fmt.Errorf("cannot use the upstream: %w", err)
	}
	return nil
}
