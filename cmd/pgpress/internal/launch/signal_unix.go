//go:build unix

package launch

import (
	"os"

	"golang.org/x/sys/unix"
)

var relayed = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// sentByTerminal guesses whether the command got the signal too. Go does not
// tell who sent one, but a terminal signals its whole foreground group.
func sentByTerminal(sig os.Signal) bool {
	if sig != unix.SIGINT && sig != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // cannot fail for ourselves
	return err == nil && foreground == own
}
