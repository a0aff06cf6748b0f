//go:build !linux && !darwin && !freebsd

package proxy

// peerUser knows nobody, so on these systems every client must be challenged.
func (*socket) peerUser() (user int, known bool) { return 0, false }
