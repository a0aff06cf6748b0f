// Package e2e tests the built pgpress command between stock programs and real
// PostgreSQL. It holds only tests, and they need a build tag:
//
//	go test -tags slow ./internal/e2e
package e2e
