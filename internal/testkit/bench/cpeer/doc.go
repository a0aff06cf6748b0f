// Package cpeer drives libzstd as the C implementation of CompressedData does, for
// the benchmark to time. A whole reply is one call into C.
//
// It needs cgo, libzstd's header and the build tag clibs. Without the tag it is empty.
package cpeer
