package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/measure"
	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/negotiate"
)

// measuringProxy configures a connect that compresses nothing, and shows its
// traffic to a workload.
func measuringProxy(address string) (proxy.Config, *measure.Workload, error) {
	upstream, err := proxy.ParseUpstream(measure.ConnString(address))
	if err != nil {
		return proxy.Config{}, nil, err
	}
	workload := measure.NewWorkload()
	upstream.Tap = func(leg proxy.Leg) proxy.Observer { return workload.NewSession(leg) }
	return proxy.Config{Role: proxy.Connect, Upstream: upstream, Offer: negotiate.Offer{Mode: negotiate.Off}}, workload, nil
}

// measureCommand never mixes the report with the command's output, which may be a dump.
func (f *measureFlags) measureCommand(cmd *cobra.Command, address string, command []string) error {
	cfg, workload, err := measuringProxy(address)
	if err != nil {
		return err
	}
	child := newChild(cmd, command)
	reportTo := cmd.ErrOrStderr()
	if f.json {
		child.Stdout = cmd.ErrOrStderr()
		reportTo = cmd.OutOrStdout()
	}
	out := newCommandOutputs(cmd.ErrOrStderr())
	totals, failure := runThroughProxy(cmd.Context(), child, cfg, out)
	out.flush()
	if child.ProcessState == nil {
		return failure
	}
	if err := f.writeWorkload(reportTo, workload, totals); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "pgpress:", err)
		return cmp.Or[error](failure, exitStatus(1))
	}
	return failure
}

func (f *measureFlags) measureClients(cmd *cobra.Command, address string) error {
	cfg, workload, err := measuringProxy(address)
	if err != nil {
		return err
	}
	if err := f.admission.apply(&cfg); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ln, err := proxy.Listen(f.listen, connectPort)
	if err != nil {
		return fmt.Errorf("cannot use --listen %s: %w", f.listen, err)
	}
	defer ln.Close()
	if cfg.Upstream.Includes(ln.Addr()) {
		return fmt.Errorf("--listen and CONNINFO are both %s, so measure would connect to itself", ln.Addr())
	}
	warnOfIgnored(cmd.ErrOrStderr(), cfg.Upstream.Unused(proxy.Serve))
	fmt.Fprintf(cmd.ErrOrStderr(), "pgpress: listening on %s; press Ctrl-C for the report\n", ln.Addr())

	p := proxy.New(cfg)
	go func() { _ = p.Serve(ln) }() // It outlasts every error but the listener's closing.
	<-ctx.Done()
	grace, cancel := context.WithTimeout(cmd.Context(), runGrace)
	defer cancel()
	_ = p.Shutdown(grace) // A client that it disconnects is told why.
	return f.writeWorkload(cmd.OutOrStdout(), workload, p.Totals())
}

func (f *measureFlags) writeWorkload(w io.Writer, workload *measure.Workload, totals proxy.Totals) error {
	switch {
	case totals.Connections == 0:
		return errors.New("nothing connected through pgpress; a host among a client's own arguments leads around it")
	case totals.Logins == 0:
		return errors.New("there is nothing to measure: no login was completed")
	}
	report, err := workload.Report()
	if err != nil {
		return err
	}
	report.Connections = totals.Logins
	return f.write(w, report)
}
