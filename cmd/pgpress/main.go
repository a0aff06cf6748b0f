// Command pgpress compresses the PostgreSQL wire protocol between stock
// clients and stock servers.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func main() {
	err := newRootCommand().Execute()
	var status exitStatus
	if errors.As(err, &status) {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pgpress:", strings.Join(strings.Fields(err.Error()), " "))
		os.Exit(1)
	}
}

// An exitStatus is an error that ends the program with that status, in silence.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "pgpress",
		Short:   "Compression for stock PostgreSQL and stock clients",
		Version: thisBuild().String(),
		Long: `pgpress compresses the PostgreSQL wire protocol, with no change to the server or the clients:

  client --- pgpress connect === compressed === pgpress serve --- PostgreSQL

It compresses with zstd, lz4 or gzip. Between two pgpress ends, --columns and --repeats are on by
default, and --scope all compresses large queries too. To see what you would save, start with measure.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("pgpress {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	for _, cmd := range []*cobra.Command{newServeCommand(), newConnectCommand(), newRunCommand(), newMeasureCommand(), newFarEndCommand()} {
		cmd.SetUsageFunc(printUsage)
		takeFlagsFromEnvironment(cmd)
		registerCompletions(cmd)
		root.AddCommand(cmd)
	}
	return root
}
