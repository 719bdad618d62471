package checkpoint

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// sessionSettings make the server notice a vanished machine within 25 seconds, and never
// acknowledge a commit that a crash could take back.
const sessionSettings = `SELECT set_config('tcp_keepalives_idle', '10', false), set_config('tcp_keepalives_interval', '5', false),
	set_config('tcp_keepalives_count', '3', false), set_config('tcp_user_timeout', '25000', false),
	set_config('default_transaction_isolation', 'read committed', false),
	CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END`

// session is a connection and what has been set up on it. Only serve uses it.
type session struct {
	conn      *pgx.Conn
	prepared  map[string]bool // by SQL
	locked    map[int64]bool
	listening map[string]bool
}

// serve owns the connection: it sends what is queued, and listens in between.
func (db *postgres) serve() {
	defer close(db.done)
	var s *session
	for db.life.Err() == nil {
		requests, idle := db.take()
		var err error
		switch {
		case idle != nil && s == nil:
			<-idle.Done()
		case idle != nil:
			for err == nil {
				err = s.conn.PgConn().WaitForNotification(idle)
			}
			if idle.Err() != nil && !s.conn.IsClosed() {
				err = nil
			}
		case s == nil && len(requests) == 0: // only locks to drop, and they went with the connection
		default:
			if s == nil {
				s, err = db.connect()
			}
			if err == nil {
				err = s.roundTrip(db.life, db.catchUp(s), requests)
			}
		}
		for _, r := range requests {
			if r.tables == nil {
				r.err = cmp.Or(r.err, err)
			}
			close(r.done)
		}
		if err != nil && s != nil {
			s.close()
			s = nil
			// Signals may have been missed. Their next look also restores the connection and its locks.
			db.wake(func(signal) bool { return true })
		}
	}
	if s != nil {
		s.close()
	}
}

// take returns the queued requests or, with nothing to do, a context that ends when there is.
func (db *postgres) take() (requests []*request, idle context.Context) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.interrupt()
	if !db.stale {
		idle, db.interrupt = context.WithCancel(db.life)
		return nil, idle
	}
	requests, db.queue, db.stale = db.queue, nil, false
	return slices.DeleteFunc(requests, func(r *request) bool {
		if r.err = r.ctx.Err(); r.err != nil {
			close(r.done)
		}
		return r.err != nil
	}), nil
}

func (db *postgres) connect() (*session, error) {
	ctx, cancel := context.WithTimeout(db.life, max(dialTimeout, db.config.ConnectTimeout))
	defer cancel()
	config := db.config.Copy()
	config.OnNotification = func(_ *pgconn.PgConn, n *pgconn.Notification) {
		db.wake(func(s signal) bool { return s == signal{n.Channel, n.Payload} })
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	db.setDown(false)
	return &session{conn: conn, prepared: map[string]bool{}, locked: map[int64]bool{}, listening: map[string]bool{}}, nil
}

// catchUp returns the statements that give the session the settings, locks and channels that it should have.
// The locks are shared, so a new session need not wait for the server to notice its dead forerunner.
func (db *postgres) catchUp(s *session) (statements []statement) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if !s.prepared[sessionSettings] {
		statements = append(statements, stmt(sessionSettings))
	}
	for epoch := range s.locked {
		if !db.held[epoch] {
			statements = append(statements, stmt(`SELECT pg_advisory_unlock_shared($1)`, epoch))
		}
	}
	for epoch := range db.held {
		if !s.locked[epoch] {
			statements = append(statements, stmt(`SELECT pg_advisory_lock_shared($1)`, epoch))
		}
	}
	s.locked = maps.Clone(db.held)
	for _, signal := range db.watchers {
		if !s.listening[signal.topic] {
			s.listening[signal.topic] = true
			statements = append(statements, stmt(`LISTEN `+signal.topic))
		}
	}
	return statements
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // the socket closes either way
}
