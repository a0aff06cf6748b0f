//go:build !unix

package main

import "os"

// makePrivate leaves a file to the access list that it has from its directory.
func makePrivate(*os.File) error { return nil }
