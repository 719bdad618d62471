package checkpoint

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEventsComeBackAsWritten(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, writer, reader := t.Context(), open(t, location), open(t, location)
		l := begin(t, writer, Thread{ID: "t"})
		event := rapid.Custom(func(t *rapid.T) Event {
			return Event{
				Kind: rapid.StringMatching(`[a-z_$?']{0,12}`).Draw(t, "kind"),
				Time: time.Unix(0, rapid.Int64().Draw(t, "time")),
				Data: rapid.SliceOf(rapid.Byte()).Draw(t, "data"),
			}
		})
		rapid.Check(t, func(rt *rapid.T) {
			before, want := l.Length(), rapid.SliceOfN(event, 0, 4).Draw(rt, "events")
			ok(t, l.Append(ctx, Batch{Events: want}))
			got := must(reader.Events(ctx, "t", before))(t)
			equal(t, len(got), len(want))
			for i, e := range got {
				if e.Kind != want[i].Kind || !e.Time.Equal(want[i].Time) || !bytes.Equal(e.Data, want[i].Data) {
					rt.Fatalf("got %v, want %v", e, want[i])
				}
			}
		})
	})
}

func TestSummaryFollowsTheLastAppend(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		l := begin(t, s, Thread{ID: "t", Owner: "ann", Summary: Summary{Cwd: "/old"}})
		b := batch("a", "b")
		b.Summary = Summary{Title: "x'); DROP TABLE $1 \x00\xff", State: "running", TodosDone: 1, TodosTotal: 3}
		ok(t, l.Append(ctx, b))
		ok(t, s.Create(ctx, Thread{ID: "t", Owner: "bob"}))
		got := must(s.Find(ctx, "t"))(t)
		equal(t, got.Summary, Summary{"x'); DROP TABLE $1 \uFFFD\uFFFD", "running", "/old", 1, 3})
		equal(t, fmt.Sprint(got.Owner, got.Length), "ann2")

		ok(t, l.Append(ctx, Batch{Summary: Summary{Cwd: "/new"}, Sync: true}))
		equal(t, must(s.Find(ctx, "t"))(t).Summary, Summary{Cwd: "/new"})
	})
}

func TestUnknownThread(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		is(t, errOf(s.Find(ctx, "no\x00")), ErrNotFound)
		is(t, errOf(s.Events(ctx, "no", 0)), ErrNotFound)
		is(t, errOf(s.Acquire(ctx, "no", true)), ErrNotFound)
		is(t, s.Wait(ctx, "no", 0), ErrNotFound)
		is(t, s.Copy(ctx, "no", 0, Thread{ID: "t"}), ErrNotFound)
		ok(t, s.Delete(ctx, "no"))
	})
}

func TestResolve(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		for _, thread := range []Thread{{ID: "abc"}, {ID: "abd"}, {ID: "abd1"}, {ID: "abc-child", Parent: "abc"}, {ID: "xyz"}} {
			fill(t, s, thread, batch("a"))
		}
		ok(t, s.Create(ctx, Thread{ID: "x-empty"}))
		for prefix, want := range map[string]string{"x": "xyz", "abd": "abd", "abc-child": "abc-child"} {
			equal(t, must(s.Resolve(ctx, prefix))(t).ID, want)
		}
		fails(t, errOf(s.Resolve(ctx, "ab")), "ambiguous")
		for _, prefix := range []string{"", "%", "x_z", "abc-"} {
			is(t, errOf(s.Resolve(ctx, prefix)), ErrNotFound)
		}
	})
}

func TestList(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		for i, owner := range []string{"ann", "ann", "bob", "ann", "ann"} {
			fill(t, s, Thread{ID: fmt.Sprint(i), Owner: owner, Summary: Summary{Cwd: fmt.Sprint("/", i%2)}}, batch("a"))
		}
		fill(t, s, Thread{ID: "child", Parent: "0"}, batch("a"))
		ok(t, s.Create(ctx, Thread{ID: "empty"}))
		pages := func(f Filter) (ids string) {
			for {
				threads, next, err := s.List(ctx, f)
				ok(t, err)
				for _, thread := range threads {
					ids += thread.ID
				}
				if next == "" {
					return ids
				}
				ids, f.Cursor = ids+"|", next
			}
		}
		equal(t, pages(Filter{}), "43210")
		equal(t, pages(Filter{Owner: "ann", Limit: 2}), "43|10")
		equal(t, pages(Filter{Owner: "ann", Cwd: "/0"}), "40")
		tamper(t, s, `UPDATE cairn_threads SET updated = 7`)
		equal(t, pages(Filter{Limit: 2}), "43|21|0")
		_, _, err := s.List(ctx, Filter{Cursor: "nonsense"})
		is(t, err, ErrBadCursor)
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(cursorAfter(Thread{ID: "a b", Updated: time.Unix(0, 1)}))
	f.Fuzz(func(t *testing.T, cursor string) {
		if updated, id, err := parseCursor(cursor); err == nil {
			again, sameID, err := parseCursor(cursorAfter(Thread{ID: id, Updated: time.Unix(0, updated)}))
			ok(t, err)
			equal(t, fmt.Sprint(again, sameID), fmt.Sprint(updated, id))
		}
	})
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestBlobsAreStoredOnceAndCompressed(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		blobs := map[string][]byte{}
		hashes := []string{"missing"}
		for _, data := range [][]byte{nil, []byte("small"), bytes.Repeat([]byte("line\n"), 200_000), noise(100_000)} {
			blobs[Hash(data)], hashes = data, append(hashes, Hash(data))
		}
		fill(t, s, Thread{ID: "a"}, Batch{Blobs: blobs})
		fill(t, s, Thread{ID: "b"}, Batch{Blobs: blobs})

		got := must(s.Blobs(ctx, hashes))(t)
		equal(t, len(got), len(blobs))
		for hash, data := range blobs {
			equal(t, got[hash] != nil && bytes.Equal(got[hash], data), true)
		}
		is(t, errOf(s.Blob(ctx, "missing")), ErrNotFound)
		if size := must(query(ctx, s.db, `SELECT sum(length(data)) FROM cairn_blobs`))(t)[0].int(0); size < 100_000 || size > 120_000 {
			t.Errorf("the blobs take %d bytes", size)
		}
	})
}

func TestBadBatchWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		l := begin(t, s, Thread{ID: "t"})
		b := batch("a")
		b.Blobs = map[string][]byte{"wrong": []byte("data")}
		fails(t, l.Append(ctx, b), "not the hash")
		fails(t, l.Append(ctx, Batch{Events: []Event{{}, {Data: make([]byte, maxSize+1)}}}), "the limit is 64 MiB")

		// The database itself refuses the last statement.
		tx := must(l.plan(batch("a"), nonce()))(t)
		tx.statements = append(tx.statements, stmt(`UPDATE cairn_threads SET owner = NULL`))
		fails(t, errOf(s.db.run(ctx, tx)), "owner")

		ok(t, l.Append(ctx, batch("b")))
		hasLog(t, s, "t", "b")
	})
}

func TestCopyOutlivesItsSource(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		fill(t, s, Thread{ID: "from"}, withBlob([]byte("own"), "a", "b", "c"))
		fill(t, s, Thread{ID: "child", Parent: "from"}, withBlob([]byte("child's"), "x"))
		fails(t, s.Copy(ctx, "from", 4, Thread{ID: "to"}), "has 3")
		ok(t, s.Copy(ctx, "from", 2, Thread{ID: "to", Summary: Summary{Title: "fork"}}))
		fails(t, s.Copy(ctx, "from", 3, Thread{ID: "to"}), "has events")
		ok(t, s.Delete(ctx, "from"))

		equal(t, must(s.Find(ctx, "to"))(t).Title, "fork")
		fill(t, s, Thread{ID: "to"}, batch("d"))
		hasLog(t, s, "to", "a b d")
		equal(t, len(must(s.Blobs(ctx, []string{Hash([]byte("own")), Hash([]byte("child's"))}))(t)), 2)
	})
}

func TestDeleteTakesDescendantsAndUnsharedBlobs(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		fill(t, s, Thread{ID: "root"}, withBlob([]byte("shared"), "a"))
		fill(t, s, Thread{ID: "other"}, withBlob([]byte("shared"), "a"))
		fill(t, s, Thread{ID: "child", Parent: "root"}, withBlob([]byte("own"), "a"))
		busy := begin(t, s, Thread{ID: "grandchild", Parent: "child"})
		fails(t, s.Delete(ctx, "root"), "in use by")
		busy.Release()

		ok(t, s.Delete(ctx, "root"))
		for _, table := range []string{"threads", "events", "blobs", "blob_refs"} {
			equal(t, must(query(ctx, s.db, `SELECT count(*) FROM cairn_`+table))(t)[0].int(0), 1)
		}
		equal(t, string(must(s.Blob(ctx, Hash([]byte("shared"))))(t)), "shared")
	})
}

func TestDeleteSparesABlobThatAnotherThreadTakesUp(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s, other := t.Context(), open(t, location), open(t, location)
		l := begin(t, s, Thread{ID: "keeper"})
		for i := range 20 {
			blob := []byte(fmt.Sprint(i))
			fill(t, other, Thread{ID: "doomed"}, withBlob(blob))
			deleted := make(chan error)
			go func() { deleted <- other.Delete(ctx, "doomed") }()
			ok(t, l.Append(ctx, withBlob(blob)))
			ok(t, <-deleted)
			must(s.Blob(ctx, Hash(blob)))(t)
		}
	})
}

func TestDamageIsFoundAndStaysInItsThread(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		fill(t, s, Thread{ID: "sound"}, batch("a", "b"))
		for id, c := range map[string]struct{ sql, intact string }{
			"altered": {`UPDATE cairn_events SET data = substr(data, 2) WHERE thread = $1 AND seq = 2`, "a"},
			"renamed": {`UPDATE cairn_events SET kind = 'other' WHERE thread = $1 AND seq = 1`, ""},
			"gap":     {`DELETE FROM cairn_events WHERE thread = $1 AND seq = 2`, "a"},
			"cut":     {`DELETE FROM cairn_events WHERE thread = $1 AND seq = 3`, "a b"},
		} {
			fill(t, s, Thread{ID: id}, batch("a", "b", "c"))
			tamper(t, s, c.sql, id)
			events, err := s.Events(ctx, id, 0)
			is(t, err, ErrDamaged)
			equal(t, texts(events), c.intact)

			ok(t, s.Copy(ctx, id, int64(len(events)), Thread{ID: "saved-" + id}))
			hasLog(t, s, "saved-"+id, c.intact)
			ok(t, s.Delete(ctx, id))
		}
		hasLog(t, s, "sound", "a b")
	})
}

func TestDamagedBlobIsRefusedUntilStoredAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s := t.Context(), open(t, location)
		blob := []byte(strings.Repeat("text ", compressFrom))
		fill(t, s, Thread{ID: "a"}, withBlob(blob))
		tamper(t, s, `UPDATE cairn_blobs SET data = substr(data, 1, 20)`)
		is(t, errOf(s.Blob(ctx, Hash(blob))), ErrDamaged)
		fill(t, s, Thread{ID: "b"}, withBlob(blob))
		equal(t, bytes.Equal(must(s.Blob(ctx, Hash(blob)))(t), blob), true)
	})
}

func TestClosedStoreRefusesAndFreesItsThreads(t *testing.T) {
	onBoth(t, func(t *testing.T, location string) {
		ctx, s, other := t.Context(), open(t, location), open(t, location)
		l := begin(t, s, Thread{ID: "t"})
		ok(t, s.Close())
		is(t, l.Append(ctx, batch("a")), ErrFenced)
		is(t, errOf(s.Find(ctx, "t")), errClosed)
		ok(t, other.Wait(ctx, "t", 0))
		must(other.Acquire(ctx, "t", false))(t)
	})
}

// SQLite's memory is capped, and storing a blob again has several copies of it in use at once.
func TestBlobAtTheLimit(t *testing.T) {
	t.Parallel()
	s, blob := open(t, newFile(t)), noise(maxSize)
	fill(t, s, Thread{ID: "a"}, withBlob(blob))
	fill(t, s, Thread{ID: "b"}, withBlob(blob))
	equal(t, bytes.Equal(must(s.Blob(t.Context(), Hash(blob)))(t), blob), true)
}
