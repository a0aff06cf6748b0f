// Package launch runs a command whose libpq connects to a private socket, and
// otherwise behaves as if it had connected to the upstream.
package launch

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Socket is a Unix socket that only this user can reach. A loopback port would
// lend our client certificate and our address to every user of the machine.
type Socket struct {
	net.Listener
	dir      string
	env      environment
	passfile *os.File // nil if the user's own will do
}

// Listen opens a Socket that stands in for an upstream, given as its connection
// string and what pgconn made of that.
func Listen(connString string, upstream *pgconn.Config) (*Socket, error) {
	env, err := newEnvironment(connString)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(socketRoot(), "pgpress")
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the socket (see TMPDIR): %w", err)
	}
	s := &Socket{dir: dir, env: env}
	// The upstream's port, so that a command's own -p still leads here.
	env["PGHOST"], env["PGPORT"] = dir, strconv.Itoa(int(upstream.Port))
	if s.Listener, err = net.Listen(pgconn.NetworkAddress(dir, upstream.Port)); err == nil {
		err = s.lendPasswords(endpoints(upstream))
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

func endpoints(upstream *pgconn.Config) []endpoint {
	all := []endpoint{{upstream.Host, strconv.Itoa(int(upstream.Port))}}
	for _, other := range upstream.Fallbacks {
		all = append(all, endpoint{other.Host, strconv.Itoa(int(other.Port))})
	}
	return all
}

// lendPasswords makes the upstream's entries in the password file hold for the
// socket. The others stay, for a script that also connects elsewhere.
func (s *Socket) lendPasswords(upstream []endpoint) (err error) {
	original := readPassfile(cmp.Or(s.env.get("PGPASSFILE"), userFile(".pgpass", "pgpass.conf")))
	if added := readdress(original, upstream, s.dir); added != "" {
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
