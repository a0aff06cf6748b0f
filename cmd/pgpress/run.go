package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/launch"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/internal/value"
	"github.com/pgpress/pgpress/negotiate"
)

// runGrace is how long connections may outlast the command.
const runGrace = 2 * time.Second

type runFlags struct {
	upstream upstreamFlags
	offer    offerFlags
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [--ssh HOST] [--upstream ADDR] [-Z MODE] -- COMMAND [ARG]...",
		Short: "Run one command through a private connect",
		Long: `run points a command at a private socket through libpq's environment variables,
and compresses from there to the upstream. It exits with the command's status.

Give the host to --upstream, or in PGHOST or PGSERVICE, and not to the command:
psql -h HOST would connect around pgpress.`,
		Example: `  pgpress run --upstream db.example.com:7432 -- pg_dump -U alice -f shop.sql shop
  pgpress run --ssh db.example.com -- pg_dump -f shop.sql shop
  PGSERVICE=shop pgpress run -- psql`,
		Args: f.checkCommand,
		RunE: f.run,
	}
	f.upstream.register(cmd)
	f.upstream.ssh.register(cmd)
	f.offer.register(cmd)
	cmd.Flags().SetInterspersed(false) // so that "--" may be left out
	return cmd
}

// checkCommand keeps "--columns off -- psql" from executing "off".
func (f *runFlags) checkCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("give a command to run, as in pgpress run --upstream HOST:PORT -- psql")
	}
	mayLackValue := cmd.ArgsLenAtDash() < 0 && (f.upstream.trace == toStderr || f.offer.columns+f.offer.repeats+f.offer.adaptive != "")
	_, err := value.Bool(args[0])
	isBool := err == nil
	if mayLackValue && (isBool || slices.Contains(args, "--")) {
		return fmt.Errorf("%q would be the command: put -- before that, and %s", args[0], needsEquals)
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	out := newCommandOutputs(cmd.ErrOrStderr())
	defer out.flush()
	cfg, err := f.config(out)
	if err != nil {
		return err
	}
	closeTunnel, err := f.upstream.ssh.open(cmd.Context(), cfg, out.warn)
	if err != nil {
		return err
	}
	defer closeTunnel()
	child := newChild(cmd, args)
	totals, err := runThroughProxy(cmd.Context(), child, cfg, out)
	if child.ProcessState != nil {
		fmt.Fprintln(out.stderr, "pgpress:", closingLine(totals, crossed(cmd.Context(), totals, cfg), cfg.Offer))
	}
	return err
}

// newCommandOutputs returns outputs that warn in plain lines, for want of a log.
func newCommandOutputs(stderr io.Writer) *outputs {
	out := newOutputs(stderr)
	out.warn = func(text string) { fmt.Fprintln(out.stderr, "pgpress: warning:", text) }
	return out
}

// newChild prepares a command that has our standard streams.
func newChild(cmd *cobra.Command, args []string) *exec.Cmd {
	child := exec.Command(args[0], args[1:]...)
	child.Stdin = cmd.InOrStdin()
	child.Stdout = cmd.OutOrStdout()
	child.Stderr = cmd.ErrOrStderr()
	return child
}

// runThroughProxy runs the child to its end, with a private proxy for its
// connections. The child's failure is an exitStatus.
func runThroughProxy(ctx context.Context, child *exec.Cmd, cfg proxy.Config, out *outputs) (proxy.Totals, error) {
	socket, err := listenForCommand(child.Args, cfg.Upstream, out.stderr)
	if err != nil {
		return proxy.Totals{}, err
	}
	child.Env = socket.Environ()
	cfg.AllowTrust = true // Only this user can reach the socket.
	p := proxy.New(cfg)
	for _, ln := range socket.Listeners {
		go func() { _ = p.Serve(ln) }() // It outlasts every error but the socket's removal.
	}
	status, err := launch.Run(child)
	if err != nil {
		fmt.Fprintln(out.stderr, "pgpress:", err)
	}
	if err := socket.Remove(); err != nil {
		out.warn(err.Error())
	}
	ctx, cancel := context.WithTimeout(ctx, runGrace)
	defer cancel()
	_ = p.Shutdown(ctx) // A client that it disconnects is told why.
	if status != 0 {
		return p.Totals(), exitStatus(status)
	}
	return p.Totals(), nil
}

func (f *runFlags) config(out *outputs) (proxy.Config, error) {
	cfg := proxy.Config{Role: proxy.Connect, Warn: out.warn}
	if err := f.upstream.apply(&cfg); err != nil {
		return cfg, err
	}
	if err := f.offer.apply(&cfg); err != nil {
		return cfg, err
	}
	var err error
	cfg.Trace.Writer, err = out.openTrace(f.upstream.trace)
	return cfg, err
}

// crossed returns what the network carried. The sessions' own counts leave out ssh's login,
// and only estimate its framing, so the ssh host's count is better where there is one.
func crossed(ctx context.Context, totals proxy.Totals, cfg proxy.Config) int64 {
	if tunnel := cfg.Upstream.Tunnel; tunnel != nil {
		ctx, cancel := context.WithTimeout(ctx, runGrace)
		defer cancel()
		if carried, err := tunnel.Carried(ctx); err == nil {
			return carried
		}
	}
	return totals.Both().Wire
}

func closingLine(totals proxy.Totals, wire int64, offer negotiate.Offer) string {
	both := proxy.Bytes{Plain: totals.Both().Plain, Wire: wire}
	line := fmt.Sprintf("saved %s of %s (%.1f%%); %s crossed the network",
		byteSize(both.Plain-wire), byteSize(both.Plain), both.SavedPercent(), byteSize(wire))
	switch {
	case totals.Connections == 0:
		return "warning: nothing connected through pgpress; a host among the command's own arguments leads around it"
	case totals.Logins == 0:
		return "saved 0 B: no login was completed"
	case offer.Mode == negotiate.Off:
		return line + "; compression is off"
	case totals.Compressed == 0:
		return line + "; the upstream did not agree to compress: is it a pgpress serve?"
	}
	return line
}
