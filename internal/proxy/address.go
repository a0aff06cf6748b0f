package proxy

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

const (
	loopback = "127.0.0.1"
	// socketPrefix and a port make the name of a socket that libpq can find.
	socketPrefix = ".s.PGSQL."
)

var (
	keywordValue = regexp.MustCompile(`^\w+\s*=`)
	digits       = regexp.MustCompile(`^\d+$`)
)

// ConnString turns any form that [ParseUpstream] takes into a connection string or URL.
func ConnString(text string) (string, error) {
	switch text = strings.TrimSpace(text); {
	case text == "", isURL(text), keywordValue.MatchString(text):
		return text, nil
	case isPath(text):
		return socketConnString(text)
	case digits.MatchString(strings.TrimPrefix(text, ":")):
		text = "localhost:" + strings.TrimPrefix(text, ":")
	case isIP(text):
		return withHost("", text), nil
	case strings.Contains(text, "://"):
		return "", errors.New("a URL must begin with postgres:// or postgresql://")
	}
	if text = strings.ReplaceAll(text, ", ", ","); strings.ContainsAny(text, " \t\r\n") {
		return "", errors.New("expected host:port, a socket's path, a connection string or a URL")
	}
	return "postgres://" + text, nil
}

func socketConnString(path string) (string, error) {
	path, err := filepath.Abs(path)
	if port, ok := strings.CutPrefix(filepath.Base(path), socketPrefix); ok && digits.MatchString(port) {
		return withHost("port="+port, filepath.Dir(path)), err
	}
	return withHost("", path), err
}

// withHost overrides a connection string's host.
func withHost(connString, host string) string {
	if !isURL(connString) {
		return connString + " host='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(host) + "'"
	}
	if strings.Contains(connString, "?") {
		return connString + "&host=" + url.PathEscape(host)
	}
	return connString + "?host=" + url.PathEscape(host)
}

func isURL(text string) bool {
	return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
}

func isPath(text string) bool { return filepath.IsAbs(text) || strings.HasPrefix(text, ".") }

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return isPath(path) && err == nil && info.Mode().Type() == fs.ModeSocket
}

// Listen listens on host:port, on a host with the default port, on a port of
// loopback, or on a Unix socket, given by its path or its directory. The hosts
// "*" and "" mean every interface.
func Listen(text string, defaultPort int) (net.Listener, error) {
	network, address, err := listenAddress(strings.TrimSpace(text), strconv.Itoa(defaultPort))
	if err != nil {
		return nil, err
	}
	if network == "unix" {
		removeIfStale(address)
	}
	return net.Listen(network, address)
}

func listenAddress(text, defaultPort string) (network, address string, err error) {
	host, port := strings.Trim(text, "[]"), defaultPort
	switch {
	case isPath(text):
		if info, err := os.Stat(text); err == nil && info.IsDir() {
			text = filepath.Join(text, socketPrefix+defaultPort)
		}
		return "unix", text, nil
	case text == "":
		host = loopback
	case digits.MatchString(text):
		host, port = loopback, text
	case strings.Contains(text, ":") && !isIP(host):
		if host, port, err = net.SplitHostPort(text); err != nil {
			return "", "", err
		}
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", "", fmt.Errorf("the port %q is not a number up to 65535", port)
	}
	if host == "*" {
		host = ""
	}
	return "tcp", net.JoinHostPort(host, port), nil
}

// removeIfStale clears away the socket of a process that was killed.
func removeIfStale(path string) {
	if !isSocket(path) {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path) // Otherwise listening fails, and says why.
	}
}
