package main

import (
	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
)

const connectPort = 7433

func newConnectCommand() *cobra.Command {
	var service serviceFlags
	var offer offerFlags
	cmd := &cobra.Command{
		Use:   "connect [--ssh HOST] --upstream ADDR [--listen ADDR] [-Z MODE]",
		Short: "Stand beside the clients, and compress on their behalf",
		Long: `Stand beside the clients, and compress on their behalf. The upstream is
pgpress serve, or a server that compresses by itself. With --ssh it is a stock
server, and pgpress starts the far end on the ssh host.

pg_hba.conf does not see the client. So a login for which the server
asks no password is only for the user who runs this command, unless
--allow-trust is given.

` + signalHelp,
		Example: `  pgpress connect --upstream db.example.com:7432
  pgpress connect --ssh alice@db.example.com
  pgpress connect --listen 6000 --upstream 'host=db port=7432 sslmode=verify-full' -Z lz4`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := service.config(proxy.Connect, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if err := offer.apply(&cfg); err != nil {
				return err
			}
			defer service.outputs.flush()
			closeTunnel, err := service.upstream.ssh.open(cmd.Context(), cfg, service.outputs.warn)
			if err != nil {
				return err
			}
			defer closeTunnel()
			return service.serve(cfg)
		},
	}
	service.register(cmd, connectPort)
	service.upstream.ssh.register(cmd)
	offer.register(cmd)
	return cmd
}
