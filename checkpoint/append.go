package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Batch is what one append writes.
type Batch struct {
	Events []Event
	// Blobs maps [Hash] to content. A blob lives as long as a thread that appended it, so include
	// every blob that the events name, even one that is stored already.
	Blobs   map[string][]byte
	Summary Summary
	// Sync makes the batch, and all before it, survive a power cut. Without it, SQLite promises
	// only to survive the process. Postgres syncs every batch.
	Sync bool
}

// The first statement of an append checks the epoch and the position and sets the mark. The others
// write only under that mark, and change nothing when they run again.
const (
	advanceThread = `UPDATE cairn_threads SET mark = $2, length = $5, updated = $6,
		title = $7, state = $8, cwd = coalesce(nullif($9, ''), cwd), todos_done = $10, todos_total = $11
		WHERE id = $1 AND epoch = $3 AND length = $4`
	ifMarked    = ` FROM cairn_threads WHERE id = $1 AND mark = $2 `
	insertEvent = `INSERT INTO cairn_events SELECT id, $3, $4, $5, $6, $7` + ifMarked + `ON CONFLICT DO NOTHING`
	insertRef   = `INSERT INTO cairn_blob_refs SELECT id, $3` + ifMarked + `ON CONFLICT DO NOTHING`
	// Storing a blob again repairs it, so that one damaged copy cannot spoil new threads.
	insertBlob = `INSERT INTO cairn_blobs SELECT $3, $4, $5` + ifMarked + `ON CONFLICT (hash)
		DO UPDATE SET encoding = excluded.encoding, data = excluded.data
		WHERE cairn_blobs.data <> excluded.data OR cairn_blobs.encoding <> excluded.encoding`
	selectOutcome = `SELECT epoch, mark, length, holder FROM cairn_threads WHERE id = $1`
)

// Append adds a batch to the log, wholly or not at all, in one round trip.
//
// It fails with [ErrFenced] once the lease has ended, or if the log is not where the lease left it.
// After any other error the batch may or may not be stored. It is never stored twice: if it was,
// the next Append is fenced, and a new lease shows where the log stands.
func (l *Lease) Append(ctx context.Context, b Batch) error {
	l.appending.Lock()
	defer l.appending.Unlock()
	if l.life.Err() != nil {
		return ErrFenced
	}
	mark := nonce()
	tx, err := l.plan(b, mark)
	if err != nil {
		return err
	}
	defer crashPoint()()
	tables, err := l.store.db.run(ctx, tx)
	if err != nil {
		return fmt.Errorf("cannot save the thread: %w", err)
	}
	if err := l.outcome(tables[len(tables)-1], mark); err != nil {
		l.lose()
		return err
	}
	l.length.Add(int64(len(b.Events)))
	for hash := range b.Blobs {
		l.sent[hash] = true
	}
	return nil
}

// plan turns a batch into a transaction that ends with selectOutcome.
func (l *Lease) plan(b Batch, mark int64) (transaction, error) {
	tx := transaction{access: write, signal: signal{topicProgress, l.thread}}
	if b.Sync {
		tx.access = flush
	}
	add := func(sql string, args ...any) {
		tx.statements = append(tx.statements, stmt(sql, append([]any{l.thread, mark}, args...)...))
	}
	now, seq, sum := time.Now().UnixNano(), l.Length(), b.Summary
	add(advanceThread, l.epoch, seq, seq+int64(len(b.Events)), now,
		sum.Title, sum.State, sum.Cwd, int64(sum.TodosDone), int64(sum.TodosTotal))
	for _, e := range b.Events {
		if len(e.Data) > maxSize {
			return tx, tooLarge(e.Data)
		}
		seq++
		kind, at := storable(e.Kind), now
		if !e.Time.IsZero() {
			at = e.Time.UnixNano()
		}
		add(insertEvent, seq, kind, at, checksum(seq, at, kind, e.Data), e.Data)
	}
	// In one order everywhere, so that two appends with the same blobs cannot deadlock.
	for _, hash := range slices.Sorted(maps.Keys(b.Blobs)) {
		switch data := b.Blobs[hash]; {
		case l.sent[hash]:
		case len(data) > maxSize:
			return tx, tooLarge(data)
		case Hash(data) != hash:
			return tx, fmt.Errorf("cannot save the thread: %q is not the hash of its blob", hash)
		default:
			encoding, stored := pack(data)
			add(insertBlob, hash, encoding, stored)
			add(insertRef, hash)
		}
	}
	tx.statements = append(tx.statements, stmt(selectOutcome, l.thread))
	return tx, nil
}

func tooLarge(data []byte) error {
	return fmt.Errorf("cannot save an item of %d bytes: the limit is %d MiB", len(data), maxSize>>20)
}

// outcome reads the result of selectOutcome. The mark tells this append, even if an earlier
// attempt made it, from any other write.
func (l *Lease) outcome(rows table, mark int64) error {
	if len(rows) == 0 {
		return fmt.Errorf("%w: it was deleted", ErrFenced)
	}
	switch r := rows[0]; {
	case r.int(0) == 0:
		return fmt.Errorf("%w: another took it over", ErrFenced)
	case r.int(0) != l.epoch:
		return fmt.Errorf("%w: %s took it over", ErrFenced, r.text(3))
	case r.int(1) != mark:
		return fmt.Errorf("%w: the store has %d events where %d were expected", ErrFenced, r.int(2), l.Length())
	}
	return nil
}
