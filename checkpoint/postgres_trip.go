package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// stallTimeout is how long a server may stay silent in the middle of a round trip.
const stallTimeout = 30 * time.Second

// roundTrip sends setUp and then each request as a transaction of its own, and fills in the
// requests' results. After an error the session is of no further use.
func (s *session) roundTrip(ctx context.Context, setUp []statement, requests []*request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	own := &request{tx: transaction{statements: setUp}}
	if len(setUp) > 0 {
		requests = append([]*request{own}, requests...)
	}
	pipeline, size := s.conn.PgConn().StartPipeline(ctx), 0
	for _, r := range requests {
		sent, err := s.send(pipeline, r.tx)
		if err != nil {
			return err
		}
		size += sent
	}
	// Allow for an upload at 100 kB/s.
	stalled := time.AfterFunc(stallTimeout+time.Duration(size)*10*time.Microsecond, cancel)
	defer stalled.Stop()
	if err := pipeline.Flush(); err != nil {
		return err
	}
	for _, r := range requests {
		s.receive(pipeline, r, func() { stalled.Reset(stallTimeout) })
		if own.err != nil || s.conn.IsClosed() {
			return cmp.Or(own.err, errors.New("the connection was lost"))
		}
	}
	return pipeline.Close()
}

// expand adds the statements that stand for a transaction's access and signal. The transaction's
// own start at index first.
func expand(tx transaction) (statements []statement, first int) {
	if tx.access == erase {
		// Two erases that share a blob would each leave it to the other.
		statements, first = append(statements, stmt(`SELECT pg_advisory_xact_lock($1)`, eraseLock)), 1
	}
	statements = append(statements, tx.statements...)
	if tx.signal.topic != "" {
		statements = append(statements, stmt(`SELECT pg_notify($1, $2)`, tx.signal.topic, tx.signal.thread))
	}
	return statements, first
}

// send queues a transaction on the pipeline, and returns the size of its arguments. As those give
// the parameters' types, a statement is prepared on its way, at no round trip of its own.
func (s *session) send(pipeline *pgconn.Pipeline, tx transaction) (size int, err error) {
	statements, _ := expand(tx)
	types, named := s.conn.TypeMap(), map[string]string{}
	var args pgx.ExtendedQueryBuilder
	for _, st := range statements {
		var described pgconn.StatementDescription
		for _, arg := range st.args {
			typ, ok := types.TypeForValue(arg)
			if !ok {
				return 0, fmt.Errorf("cannot store a %T", arg)
			}
			described.ParamOIDs = append(described.ParamOIDs, typ.OID)
		}
		if named[st.sql] == "" {
			named[st.sql] = Hash([]byte(st.sql))[:32]
			if !s.prepared[st.sql] {
				pipeline.SendDeallocate(named[st.sql]) // another transaction may have got that far
				pipeline.SendPrepare(named[st.sql], st.sql, described.ParamOIDs)
			}
		}
		if err := args.Build(types, &described, st.args); err != nil {
			return 0, err
		}
		pipeline.SendQueryPrepared(named[st.sql], args.ParamValues, args.ParamFormats, []int16{pgx.BinaryFormatCode})
		for _, value := range args.ParamValues {
			size += len(value)
		}
	}
	pipeline.SendPipelineSync() // commits
	return size, nil
}

// receive reads one request's results, up to its commit. It calls heard for each sign of life.
func (s *session) receive(pipeline *pgconn.Pipeline, r *request, heard func()) {
	var tables []table
	for !s.conn.IsClosed() {
		result, err := pipeline.GetResults()
		heard()
		if reader, ok := result.(*pgconn.ResultReader); ok && err == nil {
			var rows table
			rows, err = pgx.CollectRows(pgx.RowsFromResultReader(s.conn.TypeMap(), reader), func(r pgx.CollectableRow) (row, error) {
				heard()
				return r.Values()
			})
			tables = append(tables, rows)
		} else if _, committed := result.(*pgconn.PipelineSync); committed && err == nil {
			statements, first := expand(r.tx)
			for _, st := range statements {
				s.prepared[st.sql] = r.err == nil
			}
			if r.err == nil {
				r.tables = tables[first:][:len(r.tx.statements)]
			}
			return
		}
		r.err = cmp.Or(r.err, err)
		if err != nil && sqlState(err) == "" {
			s.close() // where the conversation stands is unknown
		}
	}
}
