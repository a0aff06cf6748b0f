// Package pgtest runs real PostgreSQL for tests and benchmarks: it finds the
// programs, makes throwaway clusters on loopback, and issues certificates.
//
// Find, NewCluster and NewCertificate return errors. Program, Start and
// SelfSigned are their counterparts for tests, and clean up after themselves.
package pgtest

import (
	"errors"
	"os"
	"testing"
)

// Program is Find for a test. A missing program skips the test, or fails it
// when CI=true.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := Find(name)
	Check(tb, err)
	return path
}

// Start is NewCluster for a test. The cluster is closed when the test ends,
// and its log is shown if the test failed.
func Start(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c, err := NewCluster(options)
	Check(tb, err)
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("PostgreSQL's log:\n%s", c.Log())
		}
		if err := c.Close(); err != nil {
			tb.Error(err)
		}
	})
	return c
}

// SelfSigned is NewCertificate for a test.
func SelfSigned(tb testing.TB) *Certificate {
	tb.Helper()
	cert, err := NewCertificate(tb.TempDir())
	Check(tb, err)
	return cert
}

// Check ends the test if err is not nil. ErrMissing only skips it, except in
// CI, where a skip would hide that nothing ran.
func Check(tb testing.TB, err error) {
	tb.Helper()
	switch {
	case err == nil:
	case errors.Is(err, ErrMissing) && os.Getenv("CI") != "true":
		tb.Skip(err)
	default:
		tb.Fatal(err)
	}
}
