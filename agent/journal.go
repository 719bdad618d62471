package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"cairn/checkpoint"
)

// journal is a thread's log and its fold. Events are folded when they are recorded, and reach
// the store together at the next commit, which comes before anything depends on them.
type journal struct {
	store *checkpoint.Store
	id    string
	dir   string
	keys  func() []string

	// writing orders commits, and guards lease and holds. It is taken before mu.
	writing sync.Mutex
	lease   *checkpoint.Lease
	holds   int

	mu     sync.Mutex
	state  *state
	batch  checkpoint.Batch
	recent map[string][]byte // the blobs of this round, stored or not
	// broken means that state may be ahead of the store. Nothing more is written until it is read anew.
	broken error
}

// read runs f on the state, and returns its result.
func read[T any](j *journal, f func(*state) T) T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return f(j.state)
}

// hold takes the lease, unless this process has it, and catches up with the log.
func (j *journal) hold(ctx context.Context, takeOver bool) (lost <-chan struct{}, err error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.holds == 0 {
		lease, err := j.store.Acquire(ctx, j.id, takeOver)
		if err != nil {
			return nil, err
		}
		if err := j.load(ctx, lease.Length()); err != nil {
			lease.Release()
			return nil, err
		}
		j.lease = lease
	}
	j.holds++
	return j.lease.Lost(), nil
}

func (j *journal) release() {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.holds--; j.holds > 0 {
		return
	}
	j.lease.Release()
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.batch.Events) > 0 && j.broken == nil {
		j.broken = errors.New("the thread has events that were not saved")
	}
	j.batch, j.recent = checkpoint.Batch{}, nil
}

// catchUp folds what other processes have appended, without taking the lease.
func (j *journal) catchUp(ctx context.Context) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.holds > 0 {
		return nil
	}
	return j.load(ctx, -1)
}

// load folds the log up to its end. Given the log's length, it reads nothing if it is there already.
// A damaged log is folded as far as it is intact.
func (j *journal) load(ctx context.Context, length int64) error {
	j.mu.Lock()
	from := j.state.length
	afresh := j.broken != nil || (length >= 0 && length < from)
	j.mu.Unlock()
	if afresh {
		from = 0
	} else if from == length {
		return nil
	}
	events, err := j.store.Events(ctx, j.id, from)
	if err != nil && !errors.Is(err, checkpoint.ErrDamaged) {
		return err
	}
	decoded, undecodable := decodeEvents(events)
	j.mu.Lock()
	defer j.mu.Unlock()
	if afresh {
		j.state, j.broken = newState(), nil
		defer func() { j.state.touched = nil }() // the user has seen all of it
	}
	for i, ev := range decoded {
		j.state.fold(ev, events[i].Time)
	}
	return cmp.Or(undecodable, err)
}

func (j *journal) record(events ...event) {
	j.recordIf(func(*state) bool { return true }, events...)
}

// recordIf records the events if the condition holds, with nothing in between.
func (j *journal) recordIf(condition func(*state) bool, events ...event) bool {
	keys := j.keys()
	j.mu.Lock()
	defer j.mu.Unlock()
	if !condition(j.state) {
		return false
	}
	for _, ev := range events {
		data, err := encodeRedacted(ev, keys)
		if err != nil {
			j.broken = err
			break
		}
		now := time.Now()
		j.state.fold(ev, now)
		j.batch.Events = append(j.batch.Events, checkpoint.Event{Kind: kindOf(ev), Time: now, Data: data})
		switch ev.(type) {
		case *started, *ended, *rewound:
			j.batch.Sync = true
		case *replied:
			j.recent = nil
		}
	}
	return true
}

// commit stores what has been recorded, and then hands what changed to tell. It outlasts ctx,
// since a turn that is being stopped has results to save.
func (j *journal) commit(ctx context.Context, tell func([]entry)) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	s, batch, err := j.state, j.batch, j.broken
	batch.Summary = checkpoint.Summary{
		Title: s.title, State: string(s.current()), Cwd: j.dir, TodosDone: countDone(s.todos), TodosTotal: len(s.todos),
	}
	touched := s.takeTouched()
	if len(batch.Events) > 0 { // blobs alone wait for the events that name them
		j.batch = checkpoint.Batch{}
	}
	j.mu.Unlock()

	if err == nil && len(batch.Events) > 0 {
		if err = j.lease.Append(context.WithoutCancel(ctx), batch); err != nil {
			err = &saveError{err}
			j.mu.Lock()
			j.broken = err
			j.mu.Unlock()
		}
	}
	if err == nil {
		tell(touched)
	}
	return err
}

// saveError is a failure to write the log. It stops the turn, whoever meets it.
type saveError struct{ cause error }

func (e *saveError) Error() string {
	if errors.Is(e.cause, checkpoint.ErrFenced) {
		return "another process has taken this thread over, so this one has stopped"
	}
	return fmt.Sprintf("cairn stopped because it cannot save the thread: %v; once that is mended, /continue carries on", e.cause)
}

func (e *saveError) Unwrap() error { return e.cause }

func (s *state) takeTouched() []entry {
	touched := frozen(s.touched)
	s.touched = nil
	return touched
}

// frozen copies entries, so that they can be read without the lock.
func frozen(entries []entry) []entry {
	copied := make([]entry, len(entries))
	for i, e := range entries {
		if c, ok := e.(*call); ok {
			e = new(*c)
		}
		copied[i] = e
	}
	return copied
}

// keep returns the hash of data, and stores it with the next commit unless it is secret. Nil has
// the empty hash.
func (j *journal) keep(data []byte, secret bool) string {
	if data == nil {
		return ""
	}
	hash := checkpoint.Hash(data)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.recent == nil {
		j.recent = map[string][]byte{}
	}
	j.recent[hash] = data
	if !secret {
		if j.batch.Blobs == nil {
			j.batch.Blobs = map[string][]byte{}
		}
		j.batch.Blobs[hash] = data
	}
	return hash
}

// blobs returns those of the blobs that can be had, and nil for the empty hash.
func (j *journal) blobs(ctx context.Context, hashes ...string) (map[string][]byte, error) {
	found := map[string][]byte{"": nil}
	var missing []string
	j.mu.Lock()
	for _, hash := range hashes {
		if data, ok := j.recent[hash]; ok {
			found[hash] = data
		} else if hash != "" {
			missing = append(missing, hash)
		}
	}
	j.mu.Unlock()
	if len(missing) == 0 {
		return found, nil
	}
	stored, err := j.store.Blobs(ctx, missing)
	for hash, data := range stored {
		if data == nil {
			data = []byte{} // an empty file is not an absent one
		}
		found[hash] = data
	}
	if errors.Is(err, checkpoint.ErrDamaged) {
		err = nil // a damaged blob is a missing one
	}
	return found, err
}

func (j *journal) blob(ctx context.Context, hash string) ([]byte, error) {
	found, err := j.blobs(ctx, hash)
	if data, ok := found[hash]; ok || err != nil {
		return data, err
	}
	return nil, fmt.Errorf("blob %s: %w", hash, checkpoint.ErrNotFound)
}
