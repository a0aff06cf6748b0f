// Package ssh carries connections to a pgpress that it starts on another host,
// through the system's ssh.
//
// One ssh process carries all connections, as the streams of an HTTP/2
// connection over its standard input and output. HTTP/2 gives each stream flow
// control, a half close and a reset. A session for each connection would need a
// ControlMaster, which Windows lacks, and sshd allows only ten by default.
package ssh

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// FarCommand is the subcommand of pgpress that must call [Serve].
const FarCommand = "ssh-far-end"

// Options say how to start the far end.
type Options struct {
	// Destination is [USER@]HOST[:PORT], or an ssh:// URL.
	Destination string
	// Program is the name or the path of pgpress on that host.
	Program string
	// ConfigFile, unless it is empty, replaces the user's ssh configuration.
	ConfigFile string
	// KeepAlive is the silence before and between ssh's probes. Zero leaves that to its configuration.
	KeepAlive time.Duration
	// StartTimeout is how long the far end has to answer, once ssh has logged in.
	StartTimeout time.Duration
	// Warn hears each line of ssh's standard error, and that a connection was lost.
	Warn func(text string)
}

var (
	// validDestination admits nothing that ssh would take for an option, or that
	// a shell would act on when ssh puts the name in a ProxyCommand.
	validDestination = regexp.MustCompile(`^[\pL\pN_:\[][\pL\pN_.:@%+/\[\]-]*$`)
	hostAndPort      = regexp.MustCompile(`^([^:]+|.*\]):(\d+)$`)
	bracketedHost    = regexp.MustCompile(`\[([\pL\pN:][^\[\]]*)\]$`)
)

func (o Options) validate() error {
	if !validDestination.MatchString(o.Destination) {
		return fmt.Errorf("invalid --ssh %q: expected [USER@]HOST, as in alice@db.example.com", o.Destination)
	}
	if o.Program == "" || strings.ContainsFunc(o.Program, unicode.IsControl) {
		return errors.New("--ssh-pgpress must be a name or a path, without control characters")
	}
	return nil
}

// sessionOptions make ssh run a command, and stay. OpenSSH before 8.7 refuses
// them, and has no such entries in its configuration to override.
var sessionOptions = []string{"-o", "SessionType=default", "-o", "StdinNull=no", "-o", "ForkAfterAuthentication=no"}

// arguments are those of ssh. Its options override what in a user's
// configuration suits only an interactive login.
func (o Options) arguments() []string {
	args := []string{
		"-T", "-x",
		"-o", "Compression=no",
		"-o", "ControlPath=none", // A shared connection may compress, and may outlive us.
		"-o", "ClearAllForwardings=yes",
		"-o", "PermitLocalCommand=yes", "-o", "LocalCommand=echo " + loggedIn,
		"-o", "RemoteCommand=none",
	}
	if o.KeepAlive > 0 {
		seconds := max(1, int(o.KeepAlive.Seconds()))
		args = append(args, "-o", "ServerAliveInterval="+strconv.Itoa(seconds))
	}
	if o.ConfigFile != "" {
		args = append(args, "-F", o.ConfigFile)
	}
	destination, port := splitPort(o.Destination)
	if port != "" {
		args = append(args, "-p", port)
	}
	return append(args, "--", destination, quotePath(o.Program)+" "+FarCommand)
}

// splitPort takes off what ssh reads only in a URL: the port, and the brackets around an
// IPv6 address. Making a URL would not do, since ssh refuses such an address there.
func splitPort(destination string) (userAndHost, port string) {
	if strings.HasPrefix(destination, "ssh://") {
		return destination, ""
	}
	if match := hostAndPort.FindStringSubmatch(destination); match != nil {
		destination, port = match[1], match[2]
	}
	return bracketedHost.ReplaceAllString(destination, "$1"), port
}

// escapeInQuotes steps outside single quotes for the quote itself, and for what
// fish and csh act on even inside them.
var escapeInQuotes = strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`).Replace

// quotePath returns one word for the remote shell, which expands only a leading "~/".
func quotePath(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return "~/'" + escapeInQuotes(rest) + "'"
	}
	return "'" + escapeInQuotes(path) + "'"
}
