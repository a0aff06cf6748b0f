// Package launch runs a command whose libpq connects to a private socket, and
// otherwise behaves as if it had connected to the upstream.
package launch

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// A Socket is a Unix socket that only this user can reach. A loopback port would
// lend our client certificate and our address to every user of the machine.
type Socket struct {
	net.Listener
	dir      string
	env      environment
	passfile *os.File // nil if the user's own will do
}

// Listen opens a Socket that stands in for an upstream.
func Listen(upstream *conninfo.Info) (*Socket, error) {
	if upstream.Config.ChannelBinding == "require" {
		return nil, fmt.Errorf("%s cannot be met: the command logs in, but pgpress holds the TLS connection; use sslmode=verify-full",
			upstream.Keywords.Quote("channel_binding"))
	}
	dir, err := os.MkdirTemp(socketRoot(), "pgpress")
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the socket (see TMPDIR): %w", err)
	}
	s := &Socket{dir: dir, env: upstream.Keywords.Variables()}
	// The upstream's port, so that a command's own -p still leads here.
	s.env["PGHOST"], s.env["PGPORT"] = dir, upstream.Hosts[0].Port
	if s.Listener, err = net.Listen(pgconn.NetworkAddress(dir, upstream.Config.Port)); err == nil {
		err = s.lendPasswords(upstream)
	}
	if err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// socketRoot avoids a TMPDIR that PGHOST cannot name, or that leaves too little
// of the hundred bytes that a socket's path may have.
func socketRoot() string {
	const longest = 68
	root := os.TempDir()
	if filepath.Separator == '/' && (len(root) > longest || !filepath.IsAbs(root) || strings.Contains(root, ",")) {
		return "/tmp"
	}
	return root
}

// lendPasswords makes the upstream's entries in the password file hold for the
// socket. The others stay, for a script that also connects elsewhere.
func (s *Socket) lendPasswords(upstream *conninfo.Info) (err error) {
	original := readPassfile(upstream.Keywords.Passfile())
	if added := readdress(original, upstream.Hosts, s.dir); added != "" {
		s.passfile, s.env["PGPASSFILE"], err = writeSecret(s.dir, added+original)
	}
	return err
}

// Environ returns the command's environment.
func (s *Socket) Environ() []string { return s.env.list() }

// Remove closes the Socket and deletes its files. Connections stay open.
func (s *Socket) Remove() error {
	if s.Listener != nil {
		s.Close()
	}
	if s.passfile != nil {
		s.passfile.Close()
	}
	return os.RemoveAll(s.dir)
}
