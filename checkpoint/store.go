// Package checkpoint stores each thread as an append-only log of events, in SQLite or Postgres.
//
// A thread has one writer, the holder of its [Lease]. Once a newer lease exists, [Lease.Append]
// fails with [ErrFenced] and writes nothing. Fencing protects the log only: the old holder must
// stop its own commands when [Lease.Lost] closes.
//
// The package does not look inside events. Their meaning belongs to the caller.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
)

// maxSize is the limit for one event's data and for one blob, in bytes.
const maxSize = 64 << 20

// The failures that callers can tell apart with [errors.Is].
var (
	ErrNotFound  = errors.New("not found")
	ErrBadCursor = errors.New("the cursor is not one that a listing returned")
	ErrDamaged   = errors.New("the store is damaged")
	ErrFenced    = errors.New("this process no longer holds the thread")

	errClosed = errors.New("the store is closed")
)

// HeldError says that a live process holds the thread.
type HeldError struct {
	Holder string // as in [Thread]
}

func (e *HeldError) Error() string { return "the thread is in use by " + e.Holder }

// Store is a set of threads. It is safe for concurrent use, and many processes may share one.
type Store struct {
	db engine
	// life ends when the store closes, and the store's leases with it.
	life context.Context
	end  context.CancelFunc
}

// Open connects to the Postgres database at a URL or DSN, and brings its schema up to date.
//
// An unreachable server fails Open at once. Later calls wait for it to return for up to the
// location's connect_timeout, 30 seconds by default. No error shows the password.
func Open(ctx context.Context, location string) (*Store, error) {
	db, err := openPostgres(ctx, location)
	if err != nil {
		return nil, fmt.Errorf("cannot open the Postgres database: %w", err)
	}
	return newStore(db), nil
}

// OpenFile opens the SQLite database at path, creating it or updating its schema as needed.
func OpenFile(ctx context.Context, path string) (*Store, error) {
	db, err := openSQLite(ctx, path, onLocalDisk)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return newStore(db), nil
}

func newStore(db engine) *Store {
	life, end := context.WithCancel(context.Background())
	return &Store{db: db, life: life, end: end}
}

// Close ends the store's leases and its connection.
func (s *Store) Close() error {
	s.end()
	return s.db.close()
}

func noThread(id string) error { return fmt.Errorf("thread %q: %w", id, ErrNotFound) }
