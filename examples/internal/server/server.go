// Package server is a PostgreSQL-compatible server on pgpress's Comm stack, with SQLite running the SQL.
//
// embed.go holds all that it takes to embed pgpress; settings.go and transaction.go pass SET and
// its undoing on to the connection's settings. The rest is an ordinary small database server.
//
// It lets any user into any database name, and speaks SQLite's dialect. A parameter is text unless
// the client declares its type or casts it, as in $1::int. SQLite converts text that meets a column,
// so only a comparison with an expression needs the cast.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/pgpress/pgpress/guc"
	"github.com/pgpress/pgpress/pgwire"
)

// DefaultOrders is the usual size of the generated orders table.
const DefaultOrders = 100_000

const acceptRetry = 100 * time.Millisecond

// Config configures a Server.
type Config struct {
	Address  string       // HOST:PORT to listen on
	Database string       // the SQLite file; "" means a temporary one
	Orders   int          // rows in the orders table that an empty database is given
	Settings guc.Settings // the zero value forbids compression
	TLS      *tls.Config  // nil declines SSLRequest
	Trace    pgwire.Trace // its writer must be safe for concurrent use
	Logger   *zap.Logger  // nil is silent
}

// Server is a running server.
type Server struct {
	config   Config
	listener net.Listener
	database *database
	sessions registry
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Start opens the database and serves it until Close.
func Start(config Config) (*Server, error) {
	if config.Logger == nil {
		config.Logger = zap.NewNop()
	}
	listener, err := net.Listen("tcp", config.Address)
	if err != nil {
		return nil, err
	}
	database, err := openDatabase(config.Database, config.Orders)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{config: config, listener: listener, database: database, stop: stop}
	s.running.Go(func() { s.accept(ctx) })
	return s, nil
}

// Addr returns the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// URL returns a connection string for the server, to which further "&key=value" pairs can be appended.
func (s *Server) URL() string {
	sslmode := "disable"
	if s.config.TLS != nil {
		sslmode = "require"
	}
	return "postgres://example@" + s.Addr().String() + "/example?sslmode=" + sslmode
}

// Close ends all sessions, waits for them, and removes a temporary database.
func (s *Server) Close() error {
	s.stop()
	err := s.listener.Close()
	s.running.Wait()
	return errors.Join(err, s.database.close())
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { s.handle(ctx, conn) })
		case ctx.Err() != nil:
			return
		default: // out of file descriptors, most likely
			s.config.Logger.Warn("accept failed", zap.Error(err))
			time.Sleep(acceptRetry)
		}
	}
}

func (s *Server) handle(ctx context.Context, raw net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = raw.Close() })

	err := s.serve(ctx, hangUp, raw)
	if err != nil && ctx.Err() == nil && !isDisconnect(err) {
		s.config.Logger.Warn("connection failed", zap.Stringer("client", raw.RemoteAddr()), zap.Error(err))
	}
}
