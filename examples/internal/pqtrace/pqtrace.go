// Package pqtrace turns on protocol tracing for the example programs.
package pqtrace

import (
	"fmt"
	"os"

	"github.com/pgpress/pgpress/pgwire"
)

// FromEnv returns the trace that PQTRACE asks for: none if it is unset, standard error for "-",
// and otherwise the file that it names, which is appended to. Call done when nothing traces any more.
func FromEnv() (trace pgwire.Trace, done func(), err error) {
	switch path := os.Getenv("PQTRACE"); path {
	case "":
		return pgwire.Trace{}, func() {}, nil
	case "-":
		return pgwire.Trace{Writer: os.Stderr}, func() {}, nil
	default:
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err == nil {
			err = makePrivate(file)
		}
		if err != nil {
			return pgwire.Trace{}, nil, fmt.Errorf("PQTRACE: %w", err)
		}
		return pgwire.Trace{Writer: file}, func() { _ = file.Close() }, nil
	}
}

// makePrivate is for a file that was there before, since a trace holds rows.
func makePrivate(file *os.File) error {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return file.Chmod(0o600)
}
