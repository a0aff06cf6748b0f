// Server is a PostgreSQL-compatible server that compresses with pgpress and runs its SQL on SQLite.
//
//	go run ./examples/server -listen 127.0.0.1:5433 [-db FILE] [-c name=value]...
//
// It lets any user into any database name. An empty database is given a table named orders, with
// 100,000 generated rows. PQTRACE names a file for a protocol trace, or "-" for standard error.
//
// The embedding is in examples/internal/server/embed.go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/pgpress/pgpress/examples/internal/pqtrace"
	"github.com/pgpress/pgpress/examples/internal/server"
	"github.com/pgpress/pgpress/guc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "server:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	config, err := parseFlags(args, stdout)
	if err != nil {
		return err
	}
	trace, closeTrace, err := pqtrace.FromEnv()
	if err != nil {
		return err
	}
	defer closeTrace()
	config.Trace = trace
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	config.Logger = zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.InfoLevel))

	srv, err := server.Start(config)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(stdout, "listening on", srv.Addr())
	if err == nil {
		<-ctx.Done()
	}
	return errors.Join(err, srv.Close())
}

func parseFlags(args []string, help io.Writer) (server.Config, error) {
	config := server.Config{Orders: server.DefaultOrders, Settings: guc.Default()}
	flags := flag.NewFlagSet("server", flag.ContinueOnError)
	flags.SetOutput(io.Discard) // main prints the error
	flags.StringVar(&config.Address, "listen", "127.0.0.1:5433", "`address` to listen on")
	flags.StringVar(&config.Database, "db", "", "SQLite `file` (default: a temporary one)")
	flags.Func("c", "a setting as `name=value`; may be repeated", func(setting string) error {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return errors.New("want name=value")
		}
		return config.Settings.Set(name, value)
	})
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		flags.SetOutput(help)
		flags.Usage()
	}
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	return config, err
}
