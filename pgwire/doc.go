// Package pgwire compresses the PostgreSQL wire protocol. There are three ways in.
//
// An existing server wraps its listener with [NewListener], or each connection
// with [Server], and goes on reading and writing the plain protocol.
//
// A server that writes message by message puts a [CompressWriter] over a
// [SocketWriter], in the manner of PostgreSQL's PqCommMethods, and reads through
// a [Reader]. It can then follow SET within a connection.
//
// A client wraps its connection with [Client]. [Dialer] does that for lib/pq,
// and package pgxpress for pgx.
//
// Compression lets an observer who sees only lengths, as under TLS, learn about
// a secret that shares a frame with text of their own choosing. Read
// docs/security.md before compressing such results.
package pgwire
