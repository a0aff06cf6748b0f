//go:build !linux

package conninfo

import "syscall"

// lackUserTimeout are the commands that must ignore tcp_user_timeout.
const lackUserTimeout = allCommands

func setUserTimeout(syscall.RawConn, int) error { return nil }
