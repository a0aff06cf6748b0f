package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// owner is the user that a cluster runs as. PostgreSQL refuses to run as root.
type owner struct {
	credential *syscall.Credential // nil for the current user
}

func findOwner() (owner, error) {
	if os.Geteuid() != 0 {
		return owner{}, nil
	}
	// Not "postgres": that user can reach the machine's real clusters.
	u, err := user.Lookup("nobody")
	if err != nil {
		return owner{}, fmt.Errorf("PostgreSQL needs an unprivileged user: %w", err)
	}
	uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
	return owner{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func (o owner) take(path string) error {
	if o.credential == nil {
		return nil
	}
	return os.Chown(path, int(o.credential.Uid), int(o.credential.Gid))
}

// processAttributes also ends the child when a test panics or is killed, and
// so runs no cleanup. Linux sends that signal when the starting thread ends, so
// no goroutine of a test may exit while locked to its thread: Go would end it.
func (o owner) processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: o.credential, Pdeathsig: immediateShutdown}
}
