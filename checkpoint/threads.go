package checkpoint

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Summary is what a listing shows of a thread. Each append rewrites it.
type Summary struct {
	Title      string
	State      string
	Cwd        string // an append that leaves it empty keeps the stored one
	TodosDone  int
	TodosTotal int
}

// Thread describes a log.
type Thread struct {
	ID     string
	Owner  string
	Parent string // "" for a root thread
	Summary
	Length  int64 // number of events
	Updated time.Time
	Holder  string // "user@host (pid 12)" while a live process holds the lease, else ""
}

// Filter selects threads to list. An empty field selects all.
type Filter struct {
	Owner  string
	Cwd    string
	Limit  int
	Cursor string // from the previous page
}

const (
	// held is true of a thread whose holder is alive. CASE spares released threads the probe.
	held = `CASE WHEN epoch = 0 THEN FALSE ELSE cairn_alive(epoch) END`

	selectThreads = `SELECT id, owner, parent, title, state, cwd, todos_done, todos_total, length,
		updated, CASE WHEN ` + held + ` THEN holder END FROM cairn_threads `

	listed = `parent = '' AND title <> ''`

	// withFamily names thread $1 and its descendants.
	withFamily = `WITH RECURSIVE family(id) AS (
		SELECT id FROM cairn_threads WHERE id = $1
		UNION SELECT child.id FROM cairn_threads child JOIN family ON child.parent = family.id) `
)

func (r row) thread() Thread {
	return Thread{
		ID: r.text(0), Owner: r.text(1), Parent: r.text(2),
		Summary: Summary{
			Title: r.text(3), State: r.text(4), Cwd: r.text(5),
			TodosDone: int(r.int(6)), TodosTotal: int(r.int(7)),
		},
		Length: r.int(8), Updated: time.Unix(0, r.int(9)), Holder: r.text(10),
	}
}

// Create adds an empty thread with t's ID, Owner, Parent and Summary, unless the ID exists.
func (s *Store) Create(ctx context.Context, t Thread) error {
	if t.ID == "" {
		return errors.New("a thread needs an id")
	}
	_, err := s.db.run(ctx, transaction{access: write, statements: []statement{
		stmt(`INSERT INTO cairn_threads (id, owner, parent, created, updated, title, state, cwd, todos_done, todos_total)
			VALUES ($1, $2, $3, $4, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
			t.ID, t.Owner, t.Parent, time.Now().UnixNano(), t.Title, t.State, t.Cwd, int64(t.TodosDone), int64(t.TodosTotal)),
	}})
	return err
}

// Find returns the thread with exactly this id, or [ErrNotFound].
func (s *Store) Find(ctx context.Context, id string) (Thread, error) {
	rows, err := query(ctx, s.db, selectThreads+`WHERE id = $1`, id)
	if err != nil {
		return Thread{}, err
	}
	if len(rows) == 0 {
		return Thread{}, noThread(id)
	}
	return rows[0].thread(), nil
}

// Resolve returns the thread with this id, or else the one listed thread whose id starts with it.
func (s *Store) Resolve(ctx context.Context, prefix string) (Thread, error) {
	t, err := s.Find(ctx, prefix)
	if !errors.Is(err, ErrNotFound) || prefix == "" {
		return t, err
	}
	rows, err := query(ctx, s.db, selectThreads+`WHERE substr(id, 1, length(CAST($1 AS TEXT))) = $1 AND `+listed+` LIMIT 2`, prefix)
	switch {
	case err != nil:
		return Thread{}, err
	case len(rows) == 0:
		return Thread{}, noThread(prefix)
	case len(rows) > 1:
		return Thread{}, fmt.Errorf("%q is ambiguous: it starts both %s and %s; give more of the id",
			prefix, rows[0].text(0), rows[1].text(0))
	}
	return rows[0].thread(), nil
}

// List returns the root threads that have a title, most recently updated first.
// next is the cursor of the following page, or "" after the last.
func (s *Store) List(ctx context.Context, f Filter) (threads []Thread, next string, err error) {
	sql := selectThreads + `WHERE ` + listed
	var args []any
	param := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	if f.Owner != "" {
		sql += ` AND owner = ` + param(f.Owner)
	}
	if f.Cwd != "" {
		sql += ` AND cwd = ` + param(f.Cwd)
	}
	if f.Cursor != "" {
		updated, id, err := parseCursor(f.Cursor)
		if err != nil {
			return nil, "", err
		}
		sql += ` AND (updated, id) < (` + param(updated) + `, ` + param(id) + `)`
	}
	sql += ` ORDER BY updated DESC, id DESC`
	if f.Limit > 0 {
		sql += ` LIMIT ` + param(int64(f.Limit)+1) // one more shows whether a page follows
	}
	rows, err := query(ctx, s.db, sql, args...)
	if err != nil {
		return nil, "", err
	}
	for _, r := range rows {
		threads = append(threads, r.thread())
	}
	if f.Limit > 0 && len(threads) > f.Limit {
		return threads[:f.Limit], cursorAfter(threads[f.Limit-1]), nil
	}
	return threads, "", nil
}

func cursorAfter(t Thread) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", t.Updated.UnixNano(), t.ID))
}

func parseCursor(cursor string) (updated int64, id string, err error) {
	text, textErr := base64.RawURLEncoding.DecodeString(cursor)
	number, id, _ := strings.Cut(string(text), " ")
	updated, numberErr := strconv.ParseInt(number, 10, 64)
	if textErr != nil || numberErr != nil || id == "" {
		return 0, "", ErrBadCursor
	}
	return updated, id, nil
}

// Copy creates the thread to with the first upTo events of the thread from. The copy shares the
// blobs of from and of its descendants, and outlives them all.
func (s *Store) Copy(ctx context.Context, from string, upTo int64, to Thread) error {
	source, err := s.Find(ctx, from)
	if err != nil {
		return err
	}
	if upTo < 0 || upTo > source.Length {
		return fmt.Errorf("cannot copy %d events: thread %s has %d", upTo, from, source.Length)
	}
	if err := s.Create(ctx, to); err != nil {
		return err
	}
	mark := nonce()
	const marked = `EXISTS (SELECT 1 FROM cairn_threads WHERE id = $2 AND mark = $3)`
	tables, err := s.db.run(ctx, transaction{access: flush, statements: []statement{
		// Locks the source, so that it is not deleted half way.
		stmt(`UPDATE cairn_threads SET mark = mark WHERE id = $1`, from),
		stmt(`UPDATE cairn_threads SET mark = $3, length = $4
			WHERE id = $2 AND length = 0 AND EXISTS (SELECT 1 FROM cairn_threads WHERE id = $1)`, from, to.ID, mark, upTo),
		stmt(`INSERT INTO cairn_events SELECT $2, seq, kind, at, checksum, data FROM cairn_events
			WHERE thread = $1 AND seq <= $4 AND `+marked+` ON CONFLICT DO NOTHING`, from, to.ID, mark, upTo),
		stmt(withFamily+`INSERT INTO cairn_blob_refs SELECT $2, hash FROM cairn_blob_refs
			WHERE thread IN (SELECT id FROM family) AND `+marked+` ON CONFLICT DO NOTHING`, from, to.ID, mark),
		stmt(`SELECT id FROM cairn_threads WHERE id = $1 AND mark = $2`, to.ID, mark),
	}})
	if err == nil && len(tables[4]) == 0 {
		return fmt.Errorf("cannot copy thread %s to %s: the first is gone or the second has events", from, to.ID)
	}
	return err
}

// Delete removes a thread, its descendants and the blobs that only they use, and frees the space.
// It fails with a [*HeldError] if any of them is held. An unknown id is no error.
func (s *Store) Delete(ctx context.Context, id string) error {
	holders, err := query(ctx, s.db, withFamily+`SELECT holder FROM cairn_threads
		WHERE id IN (SELECT id FROM family) AND `+held, id)
	if err != nil {
		return err
	}
	if len(holders) > 0 {
		return &HeldError{Holder: holders[0].text(0)}
	}
	// The lease keeps a turn from starting in the meantime.
	lease, err := s.Acquire(ctx, id, false)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lease.Release()
	_, err = s.db.run(ctx, transaction{access: erase, statements: []statement{
		stmt(withFamily+`DELETE FROM cairn_blobs
			WHERE hash IN (SELECT hash FROM cairn_blob_refs WHERE thread IN (SELECT id FROM family))
			AND NOT EXISTS (SELECT 1 FROM cairn_blob_refs other
				WHERE other.hash = cairn_blobs.hash AND other.thread NOT IN (SELECT id FROM family))`, id),
		stmt(withFamily+`DELETE FROM cairn_threads WHERE id IN (SELECT id FROM family)`, id),
	}})
	return err
}
