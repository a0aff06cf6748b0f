// Package clib is the other side of differential tests: streaming codecs on
// libzstd and liblz4, and on them receivers that refuse what the C peers of
// each wire format refuse. It imports nothing from pgpress, so that a fault
// there cannot cancel itself out here.
//
// It needs cgo, both libraries' headers and the build tag clibs. Without the
// tag it is empty. Nothing in it is safe for concurrent use.
package clib
