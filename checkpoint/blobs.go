package checkpoint

import (
	"bytes"
	"compress/flate"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// compressFrom is the size at which the space saved is worth the time in a step.
	compressFrom = 16 << 10
	deflate      = "deflate"
	// blobsPerTrip bounds the rows that one round trip holds in memory.
	blobsPerTrip = 1000
)

// Hash returns the name of the blob that holds data: its SHA-256, in hex.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Blob returns the blob with this hash, or [ErrNotFound]. An empty blob is not nil.
func (s *Store) Blob(ctx context.Context, hash string) ([]byte, error) {
	blobs, err := s.Blobs(ctx, []string{hash})
	if err == nil && blobs[hash] == nil {
		err = fmt.Errorf("stored content %s: %w", hash, ErrNotFound)
	}
	return blobs[hash], err
}

// Blobs returns the blobs with these hashes, leaving out those that do not exist. If some no longer
// match their hash, it returns the others and an error that wraps [ErrDamaged].
func (s *Store) Blobs(ctx context.Context, hashes []string) (map[string][]byte, error) {
	blobs := make(map[string][]byte, len(hashes))
	var damage error
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(hashes))), blobsPerTrip) {
		var tx transaction
		for _, hash := range chunk {
			tx.statements = append(tx.statements, stmt(`SELECT encoding, data FROM cairn_blobs WHERE hash = $1`, hash))
		}
		tables, err := s.db.run(ctx, tx)
		if err != nil {
			return nil, err
		}
		for i, rows := range tables {
			if len(rows) == 0 {
				continue
			}
			if data := unpack(rows[0].text(0), rows[0].bytes(1)); Hash(data) == chunk[i] {
				blobs[chunk[i]] = data
			} else {
				damage = fmt.Errorf("%w: stored content %s is altered", ErrDamaged, chunk[i])
			}
		}
	}
	return blobs, damage
}

// A compressor takes about a megabyte to set up.
var compressors = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // fails only for an unknown level
	return w
}}

// pack compresses data if that pays.
func pack(data []byte) (encoding string, stored []byte) {
	if len(data) < compressFrom {
		return "", data
	}
	var packed bytes.Buffer
	w, _ := compressors.Get().(*flate.Writer)
	w.Reset(&packed)
	_, _ = w.Write(data) // a Buffer does not fail
	_ = w.Close()
	w.Reset(nil)
	compressors.Put(w)
	if packed.Len() > len(data)*9/10 {
		return "", data
	}
	return deflate, packed.Bytes()
}

// unpack undoes pack. It leaves damage for the hash to show.
func unpack(encoding string, stored []byte) []byte {
	if encoding == deflate {
		stored, _ = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(stored)), maxSize))
	}
	if stored == nil {
		return []byte{}
	}
	return stored
}
