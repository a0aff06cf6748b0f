package launch

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// The statuses that a shell gives.
const (
	statusNotExecutable = 126
	statusNotFound      = 127
	statusSignalled     = 128 // plus the signal's number
)

// Run runs cmd to its end, passes signals on to it, and returns its status as
// a shell would. The error says why it could not be started.
//
// The command stays in our process group, so the terminal and job control
// treat it as if it had been typed alone.
func Run(cmd *exec.Cmd) (status int, err error) {
	signals := make(chan os.Signal, len(relayed))
	for _, sig := range relayed {
		if !signal.Ignored(sig) { // catching it would undo nohup for the command
			signal.Notify(signals, sig)
		}
	}
	defer close(signals)
	defer signal.Stop(signals)

	err = cmd.Start()
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return statusNotFound, err
	}
	if err != nil {
		return statusNotExecutable, err
	}
	go relay(signals, cmd.Process)
	err = cmd.Wait()
	if cmd.ProcessState == nil { // Otherwise the error only repeats the status.
		return 1, err
	}
	if wait, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return statusSignalled + int(wait.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

func relay(signals <-chan os.Signal, to *os.Process) {
	for sig := range signals {
		// A second Ctrl-C could cancel psql's next query too.
		if !sentByTerminal(sig) {
			_ = to.Signal(sig) // it may just have ended
		}
	}
}
