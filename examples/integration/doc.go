// Package integration tests pgpress with real drivers and servers. It holds only tests.
package integration
