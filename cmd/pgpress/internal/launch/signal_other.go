//go:build !unix

package launch

import (
	"os"
	"syscall"
)

var relayed = []os.Signal{os.Interrupt, syscall.SIGTERM}

// sentByTerminal is always so on Windows: a console tells all its processes.
func sentByTerminal(os.Signal) bool { return true }
