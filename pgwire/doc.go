// Package pgwire compresses the PostgreSQL wire protocol. There are three ways in.
//
// An existing server wraps its listener with [NewListener], or each connection
// with [Server], and goes on reading and writing the plain protocol.
//
// A server that writes message by message calls [Accept]. It gets a
// [CompressWriter] over a [SocketWriter], in the manner of PostgreSQL's
// PqCommMethods, and a [Reader].
//
// A client wraps its connection with [Client]. [Dialer] does that for lib/pq,
// and package pgxpress for pgx.
//
// [Totals] counts the connections of all three, and package metrics gives the
// counts to Prometheus.
//
// Compression lets an observer who sees only lengths, as under TLS, learn about
// a secret that shares a frame with text of their own choosing. Read
// docs/security.md before compressing such results.
package pgwire
