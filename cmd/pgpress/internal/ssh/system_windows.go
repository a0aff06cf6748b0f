package ssh

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// commandDeafToKeyboard keeps the Ctrl-C that is meant for psql from ending ssh.
func commandDeafToKeyboard(ctx context.Context, path string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

// socketPair returns the two ends of a Unix connection, whose name is gone by then.
func socketPair() (a, b *net.UnixConn, err error) {
	dir, err := os.MkdirTemp("", "pgpress")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	addr := &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, "pair")}
	ln, err := net.ListenUnix("unix", addr)
	if err != nil {
		return nil, nil, err
	}
	defer ln.Close()
	a, err = net.DialUnix("unix", nil, addr)
	if err != nil {
		return nil, nil, err
	}
	b, err = ln.AcceptUnix()
	if err != nil {
		a.Close()
		return nil, nil, err
	}
	return a, b, nil
}
