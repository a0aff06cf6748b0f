// Package clib is the other side of differential tests: streaming codecs on
// libzstd, liblz4 and zlib, and receivers that refuse what the C peers of
// each wire format refuse. It imports nothing from pgpress, so that a fault
// there cannot cancel itself out here.
//
// It needs cgo, the libraries' headers and the build tag clibs. Without the
// tag it is empty. Nothing in it is safe for concurrent use.
package clib
