// Package e2e tests the built pgpress command between stock programs and real
// PostgreSQL. It holds only tests, and they need a build tag:
//
//	go test -tags slow ./internal/testkit/e2e
//
// The soak is short unless it is given more mishaps:
//
//	go test -tags slow -run Soak -v -timeout 1h ./internal/testkit/e2e -soak.mishaps 50
package e2e
