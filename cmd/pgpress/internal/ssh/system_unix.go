//go:build unix

package ssh

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// commandDeafToKeyboard keeps the Ctrl-C that is meant for psql from ending ssh.
// ssh must stay in the terminal's foreground to ask for a passphrase, but it
// leaves alone the signals that it finds ignored.
func commandDeafToKeyboard(ctx context.Context, path string, args []string) *exec.Cmd {
	return exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `trap '' INT QUIT; exec "$0" "$@"`, path}, args...)...)
}

// socketPair returns the two ends of a Unix connection that has no name.
func socketPair() (a, b *net.UnixConn, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock() // No child may inherit the originals, which are closed by then.
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	a, errA := connFromDescriptor(fds[0])
	b, errB := connFromDescriptor(fds[1])
	if err := errors.Join(errA, errB); err != nil {
		for _, conn := range []*net.UnixConn{a, b} {
			if conn != nil {
				conn.Close()
			}
		}
		return nil, nil, err
	}
	return a, b, nil
}

// connFromDescriptor closes fd, of which the connection has a copy.
func connFromDescriptor(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket pair")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}
