//go:build !linux

package pgtest

import "syscall"

// owner is the user that a cluster runs as: outside Linux, the current one.
type owner struct{}

func findOwner() (owner, error)                       { return owner{}, nil }
func (owner) take(string) error                       { return nil }
func (owner) processAttributes() *syscall.SysProcAttr { return nil }
