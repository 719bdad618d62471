package checkpoint

import (
	"errors"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"cairn/checkpoint/pgtest"
)

func TestFiftyProcessesFitInADefaultServer(t *testing.T) {
	t.Parallel()
	startTogether(t, pgtest.NewServer(t).Database(t), 50)
}

func TestServerCrash(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), pgtest.NewServer(t)
	location := server.Database(t)
	pgtest.Exec(t, location, `ALTER ROLE cairn SET synchronous_commit = off`)
	patient, hasty := open(t, location), open(t, location+"&connect_timeout=1")
	rides, givesUp := begin(t, patient, Thread{ID: "rides"}), begin(t, hasty, Thread{ID: "gives up"})
	begin(t, patient, Thread{ID: "idle"})
	ok(t, errors.Join(rides.Append(ctx, batch("a")), givesUp.Append(ctx, batch("a"))))

	server.Crash(t)
	appended := make(chan error)
	go func() { appended <- rides.Append(ctx, batch("b")) }()
	fails(t, givesUp.Append(ctx, batch("refused")), "the database is unavailable")
	fails(t, errOf(Open(ctx, location)), "the database is unavailable")
	server.Start(t)

	ok(t, <-appended)
	hasLog(t, patient, "rides", "a b")
	ok(t, givesUp.Append(ctx, batch("b")))
	hasLog(t, hasty, "gives up", "a b")
	fails(t, errOf(hasty.Acquire(ctx, "idle", false)), "in use by")
}

// link is a network between a store and its server that a test can break.
type link struct {
	location  string
	trips     atomic.Int64 // times that the server answered
	loseReply atomic.Bool  // hang up instead of passing on the next answer
	down      atomic.Bool  // refuse new connections
}

func newLink(t *testing.T, server *pgtest.Server, location string) *link {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	u := must(url.Parse(location))(t)
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable&connect_timeout=5"
	l := &link{location: u.String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			backend, err := net.Dial("unix", server.Socket())
			if err != nil {
				t.Error(err)
				return
			}
			var asked atomic.Bool
			go relay(client, backend, func() bool {
				asked.Store(true)
				return !l.down.Load()
			})
			go relay(backend, client, func() bool {
				if asked.Swap(false) {
					l.trips.Add(1)
				}
				return !l.loseReply.Swap(false)
			})
		}
	}()
	return l
}

func relay(from, to net.Conn, pass func() bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 1<<16)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass() {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestOverANetwork(t *testing.T) {
	t.Parallel()
	server := pgtest.NewServer(t)
	setUp := func(t *testing.T) (remote *Lease, network *link, direct *Store) {
		location := server.Database(t)
		direct, network = open(t, location), newLink(t, server, location)
		remote = begin(t, open(t, network.location), Thread{ID: "t"})
		ok(t, remote.Append(t.Context(), withBlob([]byte("first"), "a")))
		return remote, network, direct
	}
	sleep := func(t *testing.T, network *link, direct *Store) {
		network.down.Store(true)
		must(query(t.Context(), direct.db, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid()`))(t)
		eventually(t, "the lock is gone", func() bool { return must(direct.Find(t.Context(), "t"))(t).Holder == "" })
	}

	t.Run("an append is one round trip", func(t *testing.T) {
		l, network, _ := setUp(t)
		before := network.trips.Load()
		for i := range 20 {
			ok(t, l.Append(t.Context(), withBlob(noise(i), "b", "c")))
		}
		// The lease's own occasional check may add one.
		if trips := network.trips.Load() - before; trips < 20 || trips > 25 {
			t.Errorf("20 appends took %d round trips", trips)
		}
	})
	t.Run("a new connection's first statements cost no further round trips", func(t *testing.T) {
		_, network, _ := setUp(t)
		// The login, the version, the thread, its lease and an append. The lease's check may add one.
		if trips := network.trips.Load(); trips > 7 {
			t.Errorf("the first append was done after %d round trips", trips)
		}
	})
	t.Run("an append whose answer is lost is stored once", func(t *testing.T) {
		l, network, direct := setUp(t)
		network.loseReply.Store(true)
		ok(t, l.Append(t.Context(), withBlob([]byte("second"), "b")))
		ok(t, l.Append(t.Context(), batch("c")))
		hasLog(t, direct, "t", "a b c")
	})
	t.Run("a holder that slept goes on", func(t *testing.T) {
		l, network, direct := setUp(t)
		sleep(t, network, direct)
		network.down.Store(false)
		eventually(t, "it holds again", func() bool { return must(direct.Find(t.Context(), "t"))(t).Holder != "" })
		ok(t, l.Append(t.Context(), batch("b")))
		hasLog(t, direct, "t", "a b")
	})
	t.Run("a holder that was replaced in its sleep stops", func(t *testing.T) {
		l, network, direct := setUp(t)
		sleep(t, network, direct)
		fill(t, direct, Thread{ID: "t"}, batch("rival"))
		network.down.Store(false)
		<-l.Lost()
		is(t, l.Append(t.Context(), batch("b")), ErrFenced)
		hasLog(t, direct, "t", "a rival")
	})
}

func TestSignalsReachOtherProcesses(t *testing.T) {
	t.Parallel()
	location := pgtest.Database(t)
	ctx, s, other := t.Context(), open(t, location), open(t, location)
	progress, takeOver := other.db.watch(signal{topicProgress, "t"}), other.db.watch(signal{topicTakeOver, "t"})
	l := begin(t, s, Thread{ID: "t"})
	must(other.Find(ctx, "t"))(t)
	ok(t, l.Append(ctx, batch("a")))
	<-progress.wake
	must(s.Acquire(ctx, "t", true))(t)
	<-takeOver.wake
}

func TestFullServerDiskIsExplained(t *testing.T) {
	t.Parallel()
	location := pgtest.Database(t)
	s := open(t, location)
	l := begin(t, s, Thread{ID: "t"})
	pgtest.Exec(t, location, `CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER no_room BEFORE INSERT ON cairn_blobs EXECUTE FUNCTION no_room()`)
	fails(t, l.Append(t.Context(), withBlob([]byte("x"), "refused")), "disk is full")
	ok(t, l.Append(t.Context(), batch("a")))
	hasLog(t, s, "t", "a")
}

func TestErrorsHideThePassword(t *testing.T) {
	t.Parallel()
	empty := t.TempDir() // a socket folder with no server
	fails(t, errOf(Open(t.Context(), "postgres://u:hunter2@/db?host="+url.QueryEscape(empty))), "unavailable")
	for _, location := range []string{
		"postgres://u:hunter2@/db?host=" + url.QueryEscape(empty),
		"host=" + empty + " password=hunter2",
		"host=" + empty + " password=hunter2 sslmode=what",
		"host=" + empty + " password='hunter2",
		"host=" + empty + " password=my hunter2",
	} {
		if _, err := Open(t.Context(), location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
	// These must not get as far as a connection, whose errors quote the host and the database.
	for _, location := range []string{
		"postgres://u:12/hunter2@127.0.0.1/db",
		"postgres://u:pass%hunter2@127.0.0.1/db",
		"postgres://u:hunter2@127.0.0.1:port/db",
		"mysql://u:hunter2@127.0.0.1/db?a=b",
	} {
		if _, err := parseLocation(location); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
}
