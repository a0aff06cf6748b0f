package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/ssh"
	"github.com/pgpress/pgpress/guc"
)

const (
	defaultFarProgram = "pgpress"
	highestLevel      = 22 // zstd's
)

// sshFlags say how to reach the upstream through ssh.
type sshFlags struct{ destination, program, configFile string }

func (f *sshFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.destination, "ssh", "", "start the far end on `[USER@]HOST` through ssh; --upstream is then as that host sees it")
	flags.StringVar(&f.program, "ssh-pgpress", defaultFarProgram, "the `PATH` of pgpress on the ssh host")
	flags.StringVar(&f.configFile, "ssh-config", "", "give ssh this configuration `FILE` in place of the user's")
}

func (f *sshFlags) isGiven() bool { return f.destination != "" }

// open logs in, if --ssh is given, and sets the Tunnel of cfg's Upstream. The
// caller must call closeTunnel after the proxy has stopped.
func (f *sshFlags) open(ctx context.Context, cfg proxy.Config, warn func(string)) (closeTunnel func(), err error) {
	if !f.isGiven() {
		return func() {}, nil
	}
	// ssh ignores the keyboard's signals, so it is for us to end its prompt.
	interrupts := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(os.Interrupt) {
		interrupts = append(interrupts, os.Interrupt)
	}
	ctx, stop := signal.NotifyContext(ctx, interrupts...)
	defer stop()
	tunnel, err := ssh.Open(ctx, ssh.Options{
		Destination:  strings.TrimSpace(f.destination),
		Program:      f.program,
		ConfigFile:   f.configFile,
		KeepAlive:    max(cfg.KeepAlive, 0),
		StartTimeout: cmp.Or(cfg.DialTimeout, proxy.DefaultDialTimeout),
		Warn:         warn,
	})
	if err != nil {
		return nil, err
	}
	cfg.Upstream.Tunnel = tunnel
	return tunnel.Close, nil
}

// newFarEndCommand is what --ssh runs on the other host.
func newFarEndCommand() *cobra.Command {
	return &cobra.Command{
		Use:    ssh.FarCommand,
		Short:  "Serve the pgpress that started this one with --ssh",
		Hidden: true,
		Args:   noArguments,
		RunE: func(*cobra.Command, []string) error {
			return ssh.Serve(os.Stdin, os.Stdout, newFarProxy)
		},
	}
}

// newFarProxy permits all that a client can ask for: its only client is the
// user that it runs as.
func newFarProxy(address string) (ssh.Proxy, error) {
	upstream, err := proxy.ParseUpstream(address)
	if err != nil {
		return nil, err
	}
	settings := guc.Default()
	settings.AllowScopeAll = true
	settings.MaxLevel = highestLevel
	return proxy.New(proxy.Config{Role: proxy.Serve, Upstream: upstream, Settings: settings, AllowTrust: true}), nil
}
