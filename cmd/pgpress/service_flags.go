package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

const (
	defaultDrainTimeout = 30 * time.Second
	highestLimit        = 1_000_000
)

// serviceFlags are those that serve and connect share.
type serviceFlags struct {
	upstream  upstreamFlags
	admission admissionFlags
	log       logFlags

	listen, metrics   string
	defaultPort       int
	certFile, keyFile string
	clientCAFile      string
	allow, balancers  proxy.Networks
	reusePort         boolean
	maxConnections    decimal
	maxMemory         memorySize
	startupTimeout    duration
	stallTimeout      duration
	drainTimeout      duration

	outputs *outputs // set by config
}

func (f *serviceFlags) register(cmd *cobra.Command, defaultPort int) {
	f.defaultPort = defaultPort
	f.maxConnections = proxy.DefaultMaxConnections
	f.maxMemory = proxy.DefaultMaxMemory
	f.startupTimeout = duration(proxy.DefaultStartupTimeout)
	f.drainTimeout = duration(defaultDrainTimeout)
	f.upstream.register(cmd)
	f.log.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", fmt.Sprint("127.0.0.1:", defaultPort), "`ADDR` to listen on: host:port, *:port, a port of loopback, or a Unix socket")
	flags.StringVar(&f.metrics, "metrics", "", "serve /metrics, /healthz and /readyz over HTTP on `ADDR`")
	flags.StringVar(&f.certFile, "tls-cert", "", "offer clients TLS with this PEM certificate `FILE`; without one, serve makes its own")
	flags.StringVar(&f.keyFile, "tls-key", "", "the certificate's PEM key `FILE`")
	flags.StringVar(&f.clientCAFile, "tls-client-ca", "", "demand TLS, and a client certificate signed by an authority in this PEM `FILE`")
	flags.Var(&f.allow, "allow", "refuse clients outside these networks or addresses; may be repeated")
	flags.Var(&f.balancers, "proxy-protocol", "take the client's address from the PROXY header of balancers in these networks; may be repeated")
	f.reusePort.register(cmd, "reuse-port", "share the ports with another pgpress, to restart with no refused login")
	f.admission.register(cmd)
	flags.Var(&f.maxConnections, "max-connections", "refuse sessions beyond `N`")
	flags.Var(&f.maxMemory, "max-memory", "memory that all sessions share for compressing; beyond it they compress less")
	flags.Var(&f.startupTimeout, "startup-timeout", "time for a client to log in")
	flags.Var(&f.stallTimeout, "stall-timeout", "disconnect a client that reads none of its pending output for this long; 0 is no limit")
	flags.Var(&f.drainTimeout, "drain-timeout", "time for clients to leave after SIGTERM")
}

func (f *serviceFlags) validate() error {
	switch {
	case strings.TrimSpace(f.upstream.address) == "" && !f.upstream.ssh.isGiven():
		return errors.New("--upstream is required, as in --upstream localhost:5432")
	case (f.certFile == "") != (f.keyFile == ""):
		return errors.New("--tls-cert and --tls-key must be given together")
	case f.clientCAFile != "" && f.certFile == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case f.maxConnections < 1 || f.maxConnections > highestLimit:
		return fmt.Errorf("--max-connections must be from 1 to %d", highestLimit)
	case f.maxMemory == 0:
		return errors.New("--max-memory must be above 0")
	case f.startupTimeout == 0:
		return errors.New("--startup-timeout must be above 0")
	}
	return nil
}

func (f *serviceFlags) config(role proxy.Role, stderr io.Writer) (proxy.Config, error) {
	cfg := proxy.Config{
		Role:           role,
		Allow:          f.allow,
		Balancers:      f.balancers,
		MaxConnections: int(f.maxConnections),
		MaxMemory:      int64(f.maxMemory),
		StartupTimeout: time.Duration(f.startupTimeout),
		StallTimeout:   time.Duration(f.stallTimeout),
	}
	if err := f.validate(); err != nil {
		return cfg, err
	}
	f.outputs = newOutputs(stderr)
	logger, err := f.log.logger(f.outputs.stderr)
	if err != nil {
		return cfg, err
	}
	cfg.Logger = logger
	f.outputs.warn = func(text string) { logger.Warn(text) }
	if err := f.loadCertificates(&cfg); err != nil {
		return cfg, err
	}
	if err := f.upstream.apply(&cfg); err != nil {
		return cfg, err
	}
	if err := f.admission.apply(&cfg); err != nil {
		return cfg, err
	}
	cfg.Trace.Writer, err = f.outputs.openTrace(f.upstream.trace)
	return cfg, err
}

func (f *serviceFlags) loadCertificates(cfg *proxy.Config) (err error) {
	if f.certFile != "" {
		cfg.Certificate, err = proxy.LoadCertificate(f.certFile, f.keyFile)
	} else if cfg.Role == proxy.Serve {
		cfg.Certificate, err = proxy.MakeCertificate()
	}
	if err == nil && f.clientCAFile != "" {
		cfg.ClientCA, err = proxy.LoadClientCA(f.clientCAFile)
	}
	return err
}

// noArguments does not repeat the argument: it is often the rest of a
// connection string that lacked its quotes, and may hold a password.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags: quote a connection string, and %s", cmd.Name(), needsEquals)
	}
	return nil
}
