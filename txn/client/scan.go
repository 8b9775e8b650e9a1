package client

import (
	"errors"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// Scan returns a range's pairs in the snapshot, with the transaction's own writes laid over them.
func (x *Txn) Scan(t *sim.Task, scan txn.Scan) ([]txn.Pair, error) {
	x.snapshot.moveTo(x.ReadTS(x.Start))
	pairs, err := x.snapshot.scan(t, scan, x.hasWritten)
	if err != nil {
		return nil, err
	}
	for _, key := range x.keys {
		if e := x.buffer.Find(key); e.written && e.value.Present && scan.Contains(key) {
			pairs = append(pairs, txn.Pair{Key: key, Value: e.value.Data})
		}
	}
	scan.DropValues(pairs) // those of its own writes
	slices.SortFunc(pairs, scan.Compare)
	if scan.Limit > 0 && len(pairs) > scan.Limit {
		pairs = pairs[:scan.Limit]
	}
	return pairs, nil
}

// scan reads a page at a time, each with a new budget. The keys that are hidden are left out, and do not count
// towards the limit.
func (s *snapshot) scan(t *sim.Task, scan txn.Scan, hidden func(txn.Key) bool) ([]txn.Pair, error) {
	var pairs []txn.Pair
	more := scan.Contains(scan.Start)
	for more && (scan.Limit == 0 || len(pairs) < scan.Limit) {
		size := s.client.config.ScanBatchSize
		if scan.Limit > 0 {
			size = min(size, scan.Limit-len(pairs))
		}
		page, covered, err := s.readPage(t, scan, size)
		if err != nil {
			return nil, err
		}
		for _, pair := range page {
			if !hidden(pair.Key) {
				pairs = append(pairs, pair)
			}
		}
		scan, more = scan.After(covered)
	}
	return pairs, nil
}

// readPage returns up to size pairs from the Region in which the scan starts, and the range that they cover.
// It finds the Region anew for each page, since it may have split or merged since the last.
func (s *snapshot) readPage(t *sim.Task, scan txn.Scan, size int) (page []txn.Pair, covered txn.Range, err error) {
	b := s.client.newBackoffer(readShare)
	for {
		route, err := s.client.locateScan(t, &b, scan)
		if err != nil {
			return nil, covered, err
		}
		covered = scan.Intersect(route.Range)
		page, err = s.read(t, &b, route, txn.Read{Range: covered, Reverse: scan.Reverse, Limit: size, KeysOnly: scan.KeysOnly})
		if errors.Is(err, errRegroup) {
			continue
		}
		if len(page) == size {
			covered = scan.Through(page[size-1].Key)
		}
		return page, covered, err
	}
}

func (c *Client) locateScan(t *sim.Task, b *backoffer, scan txn.Scan) (*txn.Route, error) {
	if scan.Reverse {
		return c.locateEnd(t, b, scan.End)
	}
	return c.locate(t, b, scan.Start)
}
