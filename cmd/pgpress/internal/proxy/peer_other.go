//go:build !linux

package proxy

import "net"

// On these systems only a Read or a Write learns what the peer has done.

func stateOfPeer(uintptr) peerState { return peerOpen }

func queuedOutput(uintptr) int { return 0 }

func isDisconnected(uintptr) bool { return false }

func localPeerHasFinished(_, _ net.Addr) bool { return false }
