package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/proxy"
	"github.com/pgpress/pgpress/guc"
)

const servePort = 7432

func newServeCommand() *cobra.Command {
	var service serviceFlags
	var assignments []string
	var adaptive boolean
	cmd := &cobra.Command{
		Use:   "serve --upstream ADDR [--listen ADDR] [-c name=value]...",
		Short: "Stand beside the database, and compress for clients that ask",
		Long: `Stand beside the database, and compress for pgpress connect and any other client
that asks. Clients that do not ask are served plain. By default clients may ask
for zstd, lz4, gzip, --columns and --repeats; --scope all needs
-c pgpress.allow_scope_all=on.

Without --tls-cert, clients are offered TLS with a key that is made at the start.

pg_hba.conf sees this proxy's address and user, not the client's. So a login for
which the server asks no password is refused, unless --allow-trust is given.

` + signalHelp,
		Example: `  pgpress serve --listen '*:7432' --upstream localhost --tls-cert server.crt --tls-key server.key
  pgpress serve --upstream /var/run/postgresql -c pgpress.max_level=3`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := service.config(proxy.Serve, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			cfg.Settings, err = parseSettings(assignments)
			if err != nil {
				return err
			}
			cfg.Settings.Adaptive = cfg.Settings.Adaptive || bool(adaptive)
			return service.serve(cfg)
		},
	}
	service.register(cmd, servePort)
	adaptive.register(cmd, "adaptive", adaptiveUsage)
	cmd.Flags().StringArrayVarP(&assignments, "set", "c", nil, "a compression setting, as `name=value`; may be repeated")
	return cmd
}

// nextAssignment matches the start of a further name=value in a list.
var nextAssignment = regexp.MustCompile(`[\s,;]+([\w.-]+)\s*=`)

// splitAssignments splits a list, such as PGPRESS_SET, before each setting's
// name. Separators alone do not tell, since a value may hold commas and spaces.
func splitAssignments(lists []string) (assignments []string) {
	for _, list := range lists {
		start := 0
		for _, match := range nextAssignment.FindAllStringSubmatchIndex(list, -1) {
			separator, name, nameEnd := match[0], match[2], match[3]
			if separator > start && guc.Owns(list[name:nameEnd]) {
				assignments = append(assignments, list[start:separator])
				start = name
			}
		}
		assignments = append(assignments, strings.TrimRight(list[start:], ";"))
	}
	return assignments
}

func parseSettings(assignments []string) (guc.Settings, error) {
	settings := guc.Default()
	for _, assignment := range splitAssignments(assignments) {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok {
			return settings, fmt.Errorf("invalid -c %q: expected name=value", assignment)
		}
		if err := settings.Set(strings.TrimSpace(name), value); err != nil {
			return settings, fmt.Errorf("invalid -c: %w", err)
		}
	}
	return settings, nil
}
