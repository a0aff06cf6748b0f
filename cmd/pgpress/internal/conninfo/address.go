package conninfo

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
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

func parseAddress(text string) (Keywords, error) {
	port := strings.TrimPrefix(text, ":")
	switch {
	case text == "", keywordValue.MatchString(text):
		return parsePairs(text)
	case isPath(text):
		return parseSocket(text)
	case digits.MatchString(port):
		return Keywords{"host": "localhost", "port": port}, nil
	case isIP(text):
		return Keywords{"host": text}, nil
	case strings.Contains(text, "://"):
		return parseURL(text)
	}
	hosts := strings.ReplaceAll(text, ", ", ",")
	if strings.ContainsAny(hosts, " \t\r\n") {
		return nil, errors.New("expected host:port, a socket's path, a connection string or a URL")
	}
	return parseURL("postgres://" + hosts)
}

func parseSocket(path string) (Keywords, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if port, ok := strings.CutPrefix(filepath.Base(path), socketPrefix); ok && digits.MatchString(port) {
		return Keywords{"host": filepath.Dir(path), "port": port}, nil
	}
	return Keywords{"host": path}, nil
}

// ListenAddress reads host:port, a host with the default port, a port of
// loopback, or a Unix socket, given by its path or its directory. The hosts "*"
// and "" mean every interface.
func ListenAddress(text string, defaultPort int) (network, address string, err error) {
	text = strings.TrimSpace(text)
	host := strings.Trim(text, "[]")
	port := strconv.Itoa(defaultPort)
	switch {
	case isPath(text):
		if info, err := os.Stat(text); err == nil && info.IsDir() {
			text = SocketPath(text, port)
		}
		return "unix", text, nil
	case text == "":
		host = loopback
	case digits.MatchString(text):
		host = loopback
		port = text
	case strings.Contains(text, ":") && !isIP(host):
		host, port, err = net.SplitHostPort(text)
		if err != nil {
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

func isPath(text string) bool { return filepath.IsAbs(text) || strings.HasPrefix(text, ".") }

func isIP(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return isPath(path) && err == nil && info.Mode().Type() == fs.ModeSocket
}
