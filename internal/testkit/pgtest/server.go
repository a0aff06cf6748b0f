package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	fastShutdown      = syscall.SIGINT
	immediateShutdown = syscall.SIGQUIT

	patience = time.Minute // for the server to start or to stop
)

// Start starts a stopped server on its old port, and waits until it is ready.
func (c *Cluster) Start() error {
	if c.server != nil {
		return errors.New("postgres is already running")
	}
	cmd, err := c.Command("postgres", "-D", c.dataDir(), "-p", strconv.Itoa(c.Port))
	if err != nil {
		return err
	}
	log, err := os.OpenFile(c.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	c.server, err = spawn(cmd)
	if err != nil {
		return err
	}
	if err := c.awaitReady(); err != nil {
		return errors.Join(fmt.Errorf("%w:\n%s", err, c.Log()), c.stop(immediateShutdown))
	}
	return nil
}

// Stop disconnects the clients and shuts the server down cleanly, as
// "pg_ctl stop" does. The data stays.
func (c *Cluster) Stop() error {
	return c.stop(fastShutdown)
}

// Restart is Stop, then Start.
func (c *Cluster) Restart() error {
	if err := c.Stop(); err != nil {
		return err
	}
	return c.Start()
}

// startOnFreePort tries again if another process takes the port between our
// choosing it and the server's binding it.
func (c *Cluster) startOnFreePort() (err error) {
	for range 5 {
		c.Port, err = FreePort()
		if err != nil {
			return err
		}
		err = c.Start()
		if err == nil || !strings.Contains(err.Error(), "could not bind") {
			break
		}
	}
	return err
}

// FreePort returns a loopback port that was free a moment ago, for a program
// that cannot pick its own.
func FreePort() (int, error) {
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(Host)})
	if err != nil {
		return 0, err
	}
	return ln.Addr().(*net.TCPAddr).Port, ln.Close()
}

func (c *Cluster) awaitReady() error {
	timeout := time.After(patience)
	for !c.ready() {
		select {
		case <-c.server.exited:
			return errors.New("postgres exited while starting")
		case <-timeout:
			return errors.New("postgres did not become ready")
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

// ready reads the server's status as pg_ctl does. Dialling the port instead
// could reach a stranger that took it.
func (c *Cluster) ready() bool {
	const pidLine, statusLine = 0, 7
	text, err := os.ReadFile(filepath.Join(c.dataDir(), "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return err == nil && len(lines) > statusLine &&
		lines[pidLine] == strconv.Itoa(c.server.Pid) &&
		strings.TrimSpace(lines[statusLine]) == "ready"
}

func (c *Cluster) stop(mode syscall.Signal) error {
	server := c.server
	if server == nil {
		return nil
	}
	c.server = nil
	if err := server.Signal(mode); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return errors.Join(err, server.kill())
	}
	select {
	case <-server.exited:
		return nil
	case <-time.After(patience):
		return errors.Join(errors.New("postgres did not stop, and was killed"), server.kill())
	}
}

type process struct {
	*os.Process
	exited chan struct{}
}

func spawn(cmd *exec.Cmd) (*process, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // the log says more than the status
	}()
	return &process{cmd.Process, exited}, nil
}

func (p *process) kill() error {
	err := p.Kill()
	<-p.exited
	return err
}
