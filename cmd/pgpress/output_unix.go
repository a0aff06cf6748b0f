//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// makePrivate keeps other users from reading a file that was there before we opened it.
func makePrivate(file *os.File) error {
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular() && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s belongs to another user, who could read the rows in it", file.Name())
	case info.Mode()&fs.ModeDevice != 0, info.Mode().Perm()&0o077 == 0:
		return nil
	}
	return file.Chmod(info.Mode().Perm() &^ 0o077)
}
