package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/measure"
)

type measureFlags struct {
	statements []string
	listen     string
	admission  admissionFlags // for --listen
	json       boolean
}

func newMeasureCommand() *cobra.Command {
	var f measureFlags
	cmd := &cobra.Command{
		Use:   "measure [CONNINFO] [--json] (-c SQL... | --listen ADDR | -- COMMAND [ARG]...)",
		Short: "Show what compression would save on a query or a workload",
		Long: `measure needs only a stock server. It prints what the default, --scope all, a higher
level and the standard format would have sent, and names the flags to use.

With a COMMAND, it runs the command as pgpress run does, and measures both directions
of all its connections. With --listen it does so for any clients, until interrupted.
With -c it runs each statement once, in a read-only transaction, and measures the
replies, also with lz4, gzip and --columns alone.

CONNINFO is a connection string, a URL, host:port/database or a database's name.
libpq's environment and password file give the rest.`,
		Example: `  pgpress measure "host=db.example.com dbname=shop" -c "SELECT * FROM orders"
  pgpress measure db.example.com:5432/shop -- pg_dump -f shop.sql
  pgpress measure db.example.com:5432 --listen 7433`,
		RunE: f.run,
	}
	cmd.Flags().StringArrayVarP(&f.statements, "command", "c", nil, "the `SQL` to measure: a query, or COPY ... TO STDOUT; may be repeated")
	cmd.Flags().StringVar(&f.listen, "listen", "", "measure the clients that connect to `ADDR`: host:port, a port of loopback, or a Unix socket")
	f.admission.register(cmd)
	f.json.register(cmd, "json", "print JSON instead of a table")
	return cmd
}

func (f *measureFlags) run(cmd *cobra.Command, args []string) error {
	// What was typed wins. A host that runs a proxy may have the variables set for that.
	listenWasTyped := wasTyped(cmd.Flag("listen"))
	dash := cmd.ArgsLenAtDash()
	commandWasTyped := dash >= 0 && dash < len(args)
	if !wasTyped(cmd.Flag("command")) && (listenWasTyped || commandWasTyped) {
		f.statements = nil
	}
	var command []string
	if dash >= 0 && len(f.statements) == 0 {
		command = args[dash:]
		args = args[:dash]
	}
	if len(args) > 1 {
		return errors.New("measure takes one CONNINFO: put it in quotes, and the SQL too; a command goes after --, without -c")
	}
	address := strings.Join(args, "")
	switch {
	case listenWasTyped && len(f.statements)+len(command) > 0:
		return errors.New("--listen cannot go with -c or a command")
	case len(command) > 0:
		return f.measureCommand(cmd, address, command)
	case len(f.statements) > 0:
		return f.measureStatements(cmd, address)
	case f.listen != "":
		return f.measureClients(cmd, address)
	}
	return errors.New(`give one statement or more to measure, as in -c "SELECT * FROM orders", or a command after --, or --listen`)
}

func (f *measureFlags) measureStatements(cmd *cobra.Command, address string) error {
	database, err := measure.ParseConninfo(address)
	if err != nil {
		return err
	}
	warnOfIgnored(cmd.ErrOrStderr(), database.Ignored)
	if database.PassfileWarning != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "pgpress: warning:", database.PassfileWarning)
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	progress := newProgressLine(cmd.ErrOrStderr())
	report, err := measure.Query(ctx, database, f.statements, progress.show)
	progress.clear()
	if err != nil {
		return err
	}
	return f.write(cmd.OutOrStdout(), report)
}

type measureReport interface {
	WriteTable(w io.Writer) error
	WriteJSON(w io.Writer) error
}

func (f *measureFlags) write(w io.Writer, report measureReport) error {
	if f.json {
		return report.WriteJSON(w)
	}
	return report.WriteTable(w)
}
