package server

import (
	"crypto/rand"
	"crypto/subtle"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"
)

const secretKeySize = 4 // protocol 3.0 allows no other

// registry is how sessions reach one another: for cancel requests and notifications.
type registry struct {
	mu      sync.Mutex
	lastPID uint32
	byPID   map[uint32]*peer
}

// peer is the part of a session that others may touch. The registry's lock guards it.
type peer struct {
	key      pgproto3.BackendKeyData
	hangUp   func()
	cancel   func() // of the latest message; harmless once that is handled
	channels map[string]bool
	inbox    []*pgproto3.NotificationResponse
	wake     chan struct{} // signalled when the inbox grows
}

func (r *registry) add(hangUp func()) *peer {
	p := &peer{hangUp: hangUp, cancel: func() {}, channels: map[string]bool{}, wake: make(chan struct{}, 1)}
	p.key.SecretKey = make([]byte, secretKeySize)
	_, _ = rand.Read(p.key.SecretKey) // never fails

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPID == nil {
		r.byPID = map[uint32]*peer{}
	}
	r.lastPID++
	p.key.ProcessID = r.lastPID
	r.byPID[r.lastPID] = p
	return p
}

func (r *registry) remove(p *peer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPID, p.key.ProcessID)
}

func (r *registry) setCancel(p *peer, cancel func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p.cancel = cancel
}

func (r *registry) cancel(request *pgproto3.CancelRequest) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.byPID[request.ProcessID]; p != nil && subtle.ConstantTimeCompare(p.key.SecretKey, request.SecretKey) == 1 {
		p.cancel()
	}
}
