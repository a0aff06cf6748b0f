package server

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgpress/pgpress/examples/internal/sqltext"
)

const (
	maxPayload = 7999   // as in PostgreSQL
	maxInbox   = 10_000 // a listener that falls further behind is disconnected
)

type channelVerb uint8

const (
	listen channelVerb = iota
	unlisten
	unlistenAll
	notify
)

// channelAction is a LISTEN, UNLISTEN or NOTIFY that waits for its transaction to commit.
type channelAction struct {
	verb             channelVerb
	channel, payload string
}

func (s *session) listen(p *sqltext.Parser) (string, error) {
	return "LISTEN", s.onCommit(p, channelAction{verb: listen, channel: p.Name()})
}

func (s *session) unlisten(p *sqltext.Parser) (string, error) {
	if p.Accept("*") {
		return "UNLISTEN", s.onCommit(p, channelAction{verb: unlistenAll})
	}
	return "UNLISTEN", s.onCommit(p, channelAction{verb: unlisten, channel: p.Name()})
}

func (s *session) notify(p *sqltext.Parser) (string, error) {
	action := channelAction{verb: notify, channel: p.Name()}
	if p.Accept(",") {
		action.payload = p.Value()
	}
	if len(action.payload) > maxPayload {
		return "", errorf(invalidParameterValue, "payload string too long")
	}
	return "NOTIFY", s.onCommit(p, action)
}

func (s *session) onCommit(p *sqltext.Parser, action channelAction) error {
	if err := p.End(); err != nil {
		return err
	}
	if action.verb != notify || !slices.Contains(s.tx.actions, action) { // PostgreSQL folds duplicates too
		s.tx.actions = append(s.tx.actions, action)
	}
	return nil
}

// apply carries out a committed transaction's actions, subscriptions first.
func (r *registry) apply(from *peer, actions []channelAction) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, action := range actions {
		switch action.verb {
		case listen:
			from.channels[action.channel] = true
		case unlisten:
			delete(from.channels, action.channel)
		case unlistenAll:
			clear(from.channels)
		case notify:
		}
	}
	for _, action := range actions {
		if action.verb != notify {
			continue
		}
		for _, to := range r.byPID {
			to.offer(&pgproto3.NotificationResponse{PID: from.key.ProcessID, Channel: action.channel, Payload: action.payload})
		}
	}
}

func (p *peer) offer(notification *pgproto3.NotificationResponse) {
	if !p.channels[notification.Channel] {
		return
	}
	if len(p.inbox) == maxInbox {
		p.hangUp()
		return
	}
	p.inbox = append(p.inbox, notification)
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (r *registry) takeInbox(p *peer) (inbox []*pgproto3.NotificationResponse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	inbox = p.inbox
	p.inbox = nil
	return inbox
}

func (s *session) sendNotifications() {
	for _, notification := range s.server.sessions.takeInbox(s.peer) {
		s.send(notification)
	}
}

// notifyWhileIdle delivers the notifications that arrive while the session waits for a query.
func (s *session) notifyWhileIdle(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.peer.wake:
		}
		s.mu.Lock()
		if s.idle {
			s.sendNotifications()
			s.flush()
		}
		s.mu.Unlock()
	}
}
