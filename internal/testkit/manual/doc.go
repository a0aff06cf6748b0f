// Package manual checks that the Go snippets of the README and the docs are
// excerpts of code that is compiled.
package manual
