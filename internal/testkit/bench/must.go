//go:build linux

package main

import "fmt"

// No measurement can go on after an error, so each unwinds to run as a failure.
type failure struct{ error }

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}

// blame, when deferred, adds to a failure what was being measured.
func blame(what string) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		panic(failure{fmt.Errorf("%s: %w", what, cause.error)})
	default:
		panic(cause)
	}
}

// catch, when deferred, turns a failure back into an error.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}
