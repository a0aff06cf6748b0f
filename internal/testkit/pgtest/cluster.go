package pgtest

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Every cluster has this superuser and this database, and listens on this host.
const (
	User     = "postgres"
	Database = "postgres"
	Host     = "127.0.0.1"
)

// Options describes a cluster. The zero value trusts every local connection
// and has no TLS.
type Options struct {
	Settings map[string]string // for postgresql.conf, unquoted; they override this package's
	HBA      []string          // the lines of pg_hba.conf, in place of the default ones
	Password string            // User's password; the default HBA then demands SCRAM
	TLS      bool              // offer TLS, with Cluster.Certificate
}

// Cluster is a throwaway PostgreSQL cluster. It does not sync its files, so it
// survives the server's end but not the machine's. Start, Stop, Restart and
// Close must not run concurrently.
type Cluster struct {
	Port        int
	Dir         string       // holds the Unix socket, the log and the data directory
	Certificate *Certificate // nil without Options.TLS

	password string
	owner    owner
	server   *process // nil while stopped
}

// NewCluster makes a cluster and starts it on a free loopback port. The caller
// must Close it. The error is ErrMissing if PostgreSQL is not installed.
func NewCluster(options Options) (*Cluster, error) {
	owner, err := findOwner()
	if err != nil {
		return nil, err
	}
	// Not the test's own directory: that is private to root, and its name can
	// exceed the limit on a socket's path.
	dir, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, password: options.Password, owner: owner}
	if err := c.create(options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.startOnFreePort(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Addr returns the server's host:port.
func (c *Cluster) Addr() string {
	return net.JoinHostPort(Host, strconv.Itoa(c.Port))
}

// ConnString returns a URL for libpq, pgx or lib/pq that logs in as User, over
// verified TLS if the cluster has it. Each param is a "key=value" that is added
// or takes the place of a default.
func (c *Cluster) ConnString(params ...string) string {
	query := url.Values{"sslmode": {"disable"}}
	if c.Certificate != nil {
		query = url.Values{"sslmode": {"verify-full"}, "sslrootcert": {c.Certificate.CertFile}}
	}
	for _, param := range params {
		key, value, _ := strings.Cut(param, "=")
		query.Set(key, value)
	}
	u := url.URL{Scheme: "postgres", User: url.User(User), Host: c.Addr(), Path: Database}
	if c.password != "" {
		u.User = url.UserPassword(User, c.password)
	}
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq takes + literally
	return u.String()
}

// Command prepares a program to run in Dir as the cluster's owner, which is
// not root. It inherits no PG variable, so none can point it at another server.
func (c *Cluster) Command(name string, args ...string) (*exec.Cmd, error) {
	path, err := Find(name)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = c.Dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "PG") })
	cmd.Env = append(cmd.Env, "HOME="+c.Dir, "LC_ALL=C")
	cmd.SysProcAttr = c.owner.processAttributes()
	return cmd, nil
}

// Log returns what the server has logged.
func (c *Cluster) Log() string {
	text, err := os.ReadFile(c.logFile())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Close stops the server and removes its files.
func (c *Cluster) Close() error {
	return errors.Join(c.stop(immediateShutdown), os.RemoveAll(c.Dir))
}

func (c *Cluster) dataDir() string { return filepath.Join(c.Dir, "data") }
func (c *Cluster) logFile() string { return filepath.Join(c.Dir, "server.log") }

func (c *Cluster) create(options Options) error {
	if err := c.owner.take(c.Dir); err != nil {
		return err
	}
	if err := c.createDataDir(); err != nil {
		return err
	}
	if c.password != "" {
		if err := c.setPassword(); err != nil {
			return err
		}
	}
	if options.TLS {
		if err := c.issueCertificate(); err != nil {
			return err
		}
	}
	return errors.Join(
		c.writeLines(filepath.Join(c.dataDir(), "postgresql.conf"), c.settings(options)...),
		c.writeLines(filepath.Join(c.dataDir(), "pg_hba.conf"), hba(options)...))
}

// setPassword uses single-user mode, which needs no login.
func (c *Cluster) setPassword() error {
	statement := fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", User, strings.ReplaceAll(c.password, "'", "''"))
	return c.run(statement, "postgres", "--single", "-D", c.dataDir(), "-F", "-j",
		"--exit_on_error=on", "--password_encryption=scram-sha-256", "--shared_buffers=1MB", Database)
}

func (c *Cluster) issueCertificate() error {
	certificate, err := NewCertificate(c.Dir)
	if err != nil {
		return err
	}
	c.Certificate = certificate
	return c.owner.take(certificate.KeyFile)
}

// run gives a program its input, and waits for it to succeed.
func (c *Cluster) run(input, name string, args ...string) error {
	cmd, err := c.Command(name, args...)
	if err != nil {
		return err
	}
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	return nil
}

func (c *Cluster) writeLines(path string, lines ...string) error {
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return err
	}
	return c.owner.take(path)
}

func (c *Cluster) settings(options Options) []string {
	settings := map[string]string{
		"listen_addresses":        Host,
		"unix_socket_directories": c.Dir,
		"fsync":                   "off",
		"full_page_writes":        "off",
		"timezone":                "UTC",
		"shared_buffers":          "32MB", // a server with less is quicker to start
		"jit":                     "off",  // it would take longer than the tests' queries
	}
	if c.Certificate != nil {
		settings["ssl"] = "on"
		settings["ssl_cert_file"] = c.Certificate.CertFile
		settings["ssl_key_file"] = c.Certificate.KeyFile
	}
	maps.Copy(settings, options.Settings)

	escape := strings.NewReplacer(`'`, `''`, `\`, `\\`)
	var lines []string
	for name, value := range settings {
		lines = append(lines, fmt.Sprintf("%s = '%s'", name, escape.Replace(value)))
	}
	return lines
}

func hba(options Options) []string {
	if options.HBA != nil {
		return options.HBA
	}
	method := "trust"
	if options.Password != "" {
		method = "scram-sha-256"
	}
	return []string{
		"local all,replication all " + method,
		"host all,replication all " + Host + "/32 " + method,
	}
}
