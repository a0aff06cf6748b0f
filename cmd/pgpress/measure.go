package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/measure"
)

type measureFlags struct {
	statements []string
	json       boolean
}

func newMeasureCommand() *cobra.Command {
	var f measureFlags
	cmd := &cobra.Command{
		Use:   "measure [CONNINFO] -c SQL [--json]",
		Short: "Show what compression would save on a query",
		Long: `measure runs one statement, once, in a read-only transaction on any stock server.
It prints what the reply would come to in each format, with zstd, lz4 and gzip at a
few levels, and with --columns and --scope all.

CONNINFO is a connection string, a URL, host:port/database or a database's name.
libpq's environment and password file give the rest.`,
		Example: `  pgpress measure "host=db.example.com dbname=shop" -c "SELECT * FROM orders"`,
		RunE:    f.run,
	}
	cmd.Flags().StringArrayVarP(&f.statements, "command", "c", nil, "the `SQL` to measure: a query, or COPY ... TO STDOUT")
	f.json.register(cmd, "json", "print JSON instead of a table")
	return cmd
}

func (f *measureFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("measure takes one CONNINFO: put it in quotes, and the SQL too")
	}
	if len(f.statements) != 1 {
		return errors.New(`give one statement to measure, as in -c "SELECT * FROM orders"`)
	}
	database, err := measure.ParseConninfo(strings.Join(args, ""))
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
	report, err := measure.Query(ctx, database, f.statements[0], progress.show)
	progress.clear()
	if err != nil {
		return err
	}
	if f.json {
		return report.WriteJSON(cmd.OutOrStdout())
	}
	return report.WriteTable(cmd.OutOrStdout())
}
