// Package api records what the public packages export, in api.txt. Its test
// fails when a line of that file no longer holds, or a new export is missing
// from it. To add new exports:
//
//	go test ./internal/testkit/api -update
package api
