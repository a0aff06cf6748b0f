// Package launch runs a command whose libpq connects to a private socket, and
// otherwise behaves as if it had connected to the upstream.
package launch

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pgpress/pgpress/cmd/pgpress/internal/conninfo"
)

// A Socket is a Unix socket that only this user can reach. A loopback port would
// lend our client certificate and our address to every user of the machine.
//
// libpq picks a password by the host that it dials. So if the upstream's hosts
// have different passwords, each host gets a listener of its own, and the
// command tries those in turn.
type Socket struct {
	Listeners []net.Listener
	// Routes gives the host for each listener's address. It is empty if one listener serves all hosts.
	Routes map[string]*conninfo.Host

	dir      string
	env      environment
	passfile *os.File // nil if the user's own will do
}

// Listen opens a Socket that stands in for an upstream.
func Listen(upstream *conninfo.Info) (*Socket, error) {
	dir, err := os.MkdirTemp(socketRoot(), "pgpress")
	if err != nil {
		return nil, fmt.Errorf("cannot make a directory for the socket (see TMPDIR): %w", err)
	}
	s := &Socket{dir: dir, Routes: map[string]*conninfo.Host{}}
	if err := s.open(upstream); err != nil {
		return nil, errors.Join(err, s.Remove())
	}
	return s, nil
}

// socketRoot avoids a TMPDIR that PGHOST cannot name, or that leaves too little
// of the hundred bytes that a socket's path may have.
func socketRoot() string {
	const longest = 64
	root := os.TempDir()
	if filepath.Separator == '/' && (len(root) > longest || !filepath.IsAbs(root) || strings.Contains(root, ",")) {
		return "/tmp"
	}
	return root
}

func (s *Socket) open(upstream *conninfo.Info) error {
	// Of a file that libpq would not use, the command's own libpq warns.
	passfile, _ := upstream.Keywords.ReadPassfile()
	hosts := upstream.Hosts[:1]
	if upstream.Keywords.Get("password") == "" && passwordsDiffer(passfile, upstream.Hosts) {
		hosts = upstream.Hosts
	}
	port := hosts[0].Port // so that a command's own -p still leads here
	var dirs []string
	var readdressed string
	for i, h := range hosts {
		dir := filepath.Join(s.dir, strconv.Itoa(i))
		ln, err := listenIn(dir, port)
		if err != nil {
			return err
		}
		s.Listeners = append(s.Listeners, ln)
		if len(hosts) > 1 {
			s.Routes[ln.Addr().String()] = h
		}
		dirs = append(dirs, dir)
		readdressed += readdress(passfile, h, dir)
	}
	s.env = newEnvironment(upstream, dirs, port)
	if readdressed == "" {
		return nil
	}
	// The original lines stay, for a script that also connects elsewhere.
	file, path, err := writeSecret(s.dir, readdressed+string(passfile))
	s.passfile = file
	s.env["PGPASSFILE"] = path
	return err
}

func listenIn(dir, port string) (net.Listener, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return net.Listen("unix", conninfo.SocketPath(dir, port))
}

// Environ returns the command's environment.
func (s *Socket) Environ() []string { return s.env.list() }

// Remove closes the Socket and deletes its files. Connections stay open.
func (s *Socket) Remove() error {
	for _, ln := range s.Listeners {
		ln.Close()
	}
	if s.passfile != nil {
		s.passfile.Close()
	}
	return os.RemoveAll(s.dir)
}
