package client

import (
	"cmp"
	"errors"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// A batch is the keys of one request.
type batch struct {
	route *txn.Route
	keys  []txn.Key
}

func (b batch) has(key txn.Key) bool {
	_, found := slices.BinarySearch(b.keys, key)
	return found
}

// An action is something to do to keys, a batch at a time.
type action interface {
	// do handles one batch. If it returns errRegroup, that batch's keys are grouped again.
	do(*sim.Task, *backoffer, batch) error
	// first returns a key whose batch goes first and alone, or "".
	first() txn.Key
	// postpones is offered the keys that are left once that batch is done. If it takes them, they are not sent.
	postpones(keys []txn.Key, done batch) bool
	// valueSize is what a key's value adds to the size of its batch.
	valueSize(txn.Key) int
	// noteFailure is told of keys for which the action has failed, and of what was sent for them.
	noteFailure([]txn.Key, sendHistory)
}

// plainAction gives an action all but do: it sends every batch at once.
type plainAction struct{}

func (plainAction) first() txn.Key { return "" }

func (plainAction) postpones([]txn.Key, batch) bool { return false }

func (plainAction) valueSize(txn.Key) int { return 0 }

func (plainAction) noteFailure([]txn.Key, sendHistory) {}

// A funcAction makes an action of a function.
type funcAction struct {
	plainAction
	firstKey txn.Key
	handle   func(*sim.Task, *backoffer, batch) error
}

func (a funcAction) first() txn.Key { return a.firstKey }

func (a funcAction) do(t *sim.Task, b *backoffer, each batch) error { return a.handle(t, b, each) }

// group cuts sorted keys by Region, and then by size.
func (c *Client) group(t *sim.Task, b *backoffer, keys []txn.Key, a action) ([]batch, error) {
	batches := c.batches.Make(min(len(keys), 2))[:0]
	for len(keys) > 0 {
		route, err := c.locate(t, b, keys[0])
		if err != nil {
			return nil, err
		}
		var n, size int
		for n < len(keys) && route.Contains(keys[n]) && txn.Bytes(size) < max(c.config.BatchSize, 1) {
			size += len(keys[n]) + a.valueSize(keys[n])
			n++
		}
		batches = append(batches, batch{route, keys[:n:n]})
		keys = keys[n:]
	}
	return batches, nil
}

// doOnKeys runs an action over sorted keys, and returns the first error once every batch has ended.
func (c *Client) doOnKeys(t *sim.Task, b backoffer, keys []txn.Key, a action) error {
	batches, err := c.group(t, &b, keys, a)
	if err != nil {
		a.noteFailure(keys, b.history)
		return err
	}
	if len(batches) == 1 {
		return c.doOnBatch(t, &b, batches[0], a)
	}
	b.history.splitBatch()

	firstKey := a.first()
	i := slices.IndexFunc(batches, func(each batch) bool { return firstKey != "" && each.has(firstKey) })
	if i < 0 {
		return c.doOnBatches(t, b, batches, a)
	}
	first := batches[i]
	if err := c.doOnBatch(t, &b, first, a); err != nil {
		return err
	}
	if a.postpones(keys, first) {
		return nil
	}
	return c.doOnBatches(t, b, slices.Delete(batches, i, i+1), a)
}

func (c *Client) doOnBatches(t *sim.Task, b backoffer, batches []batch, a action) error {
	var first error
	t.Parallel(len(batches), func(t *sim.Task, i int) {
		err := c.doOnBatch(t, &b, batches[i], a)
		if first == nil {
			first = err
		}
	})
	return first
}

func (c *Client) doOnBatch(t *sim.Task, parent *backoffer, each batch, a action) error {
	b := c.backoffers.Take()
	*b = *parent
	err := a.do(t, b, each)
	switch {
	case err == nil:
	case errors.Is(err, errRegroup):
		err = c.doOnKeys(t, *b, each.keys, a)
	default:
		a.noteFailure(each.keys, b.history)
	}
	c.backoffers.Return(b)
	return err
}

// sendToAll sends one kind of command for every batch of keys. The primary, if there is one, goes first.
func (c *Client) sendToAll(t *sim.Task, share budgetShare, keys []txn.Key, primary txn.Key, command func([]txn.Key) txn.Command) error {
	send := func(t *sim.Task, b *backoffer, each batch) error {
		return anyError(c.send(t, b, each.route, command(each.keys)))
	}
	return c.doOnKeys(t, c.newBackoffer(share), keys, funcAction{firstKey: primary, handle: send})
}

// A regionVisitor works on the part of a range that is in one Region. It returns the key to go on from,
// or "" if it has finished that part.
type regionVisitor func(b *backoffer, route *txn.Route, part txn.Range) (next txn.Key, err error)

// forEachRegion visits a range Region by Region. Each step forward has a new budget.
func (c *Client) forEachRegion(t *sim.Task, share budgetShare, keys txn.Range, visit regionVisitor) error {
	b := c.newBackoffer(share)
	for keys.Contains(keys.Start) {
		route, err := c.locate(t, &b, keys.Start)
		if err != nil {
			return err
		}
		next, err := visit(&b, route, keys.Intersect(route.Range))
		switch {
		case errors.Is(err, errRegroup):
			continue
		case err != nil:
			return err
		case next == "" && route.End == "":
			return nil
		}
		keys.Start = cmp.Or(next, route.End)
		b = c.newBackoffer(share)
	}
	return nil
}
