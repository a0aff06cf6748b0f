package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/launch"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

// toStderr is the value of a bare --trace.
const toStderr = "-"

// upstreamFlags say where a proxy connects to, and how.
type upstreamFlags struct {
	address                string
	dialTimeout, keepAlive duration
	trace                  string
	ssh                    sshFlags // registered only by the commands that have them
}

func (f *upstreamFlags) register(cmd *cobra.Command) {
	f.dialTimeout = duration(proxy.DefaultDialTimeout)
	f.keepAlive = duration(proxy.DefaultKeepAlive)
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
	cfg.DialTimeout = time.Duration(f.dialTimeout)
	cfg.KeepAlive = cmp.Or(time.Duration(f.keepAlive), -1) // In a Config, negative is off.
	parse := proxy.ParseUpstream
	if f.ssh.isGiven() {
		parse = proxy.ParseRemoteUpstream
	}
	cfg.Upstream, err = parse(f.address)
	if err != nil {
		return fmt.Errorf("cannot use the upstream: %w", err)
	}
	return nil
}

// listenForCommand opens the socket for run's command. It leaves to the upstream
// what no environment variable can tell the command.
func listenForCommand(command []string, upstream *proxy.Upstream, stderr io.Writer) (*launch.Socket, error) {
	if err := upstream.Keywords.CheckArguments(command); err != nil {
		return nil, err
	}
	socket, err := launch.Listen(upstream.Info)
	if err != nil {
		return nil, err
	}
	warnOfIgnored(stderr, upstream.Keywords.Ignored(conninfo.Run))
	upstream.Routes = socket.Routes
	upstream.Replication = upstream.Keywords.Get("replication")
	return socket, nil
}

func warnOfIgnored(stderr io.Writer, keywords []string) {
	if len(keywords) > 0 {
		fmt.Fprintln(stderr, "pgpress: warning: these connection options have no effect here:", strings.Join(keywords, ", "))
	}
}
