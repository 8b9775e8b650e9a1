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

// An action is something to do to keys, a batch at a time. Only do is required.
type action struct {
	// do handles one batch. If it returns errRegroup, that batch's keys are grouped again.
	do func(*sim.Task, *backoffer, batch) error
	// primary has its batch go first and alone.
	primary txn.Key
	// postpone is given the keys that are left once the primary's batch is done, and they are not sent.
	postpone func([]txn.Key)
	// valueSize is what a key's value adds to the size of its batch.
	valueSize func(txn.Key) int
	// onFailure is told of keys for which the action has failed, and of what was sent for them.
	onFailure func([]txn.Key, sendHistory)
}

func (a *action) fail(keys []txn.Key, b *backoffer, err error) error {
	if a.onFailure != nil {
		a.onFailure(keys, b.history)
	}
	return err
}

// group cuts sorted keys by Region, and then by size.
func (c *Client) group(t *sim.Task, b *backoffer, keys []txn.Key, valueSize func(txn.Key) int) ([]batch, error) {
	batches := c.batches.Make(min(len(keys), 2))[:0]
	for len(keys) > 0 {
		route, err := c.locate(t, b, keys[0])
		if err != nil {
			return nil, err
		}
		var n, size int
		for n < len(keys) && route.Contains(keys[n]) && txn.Bytes(size) < max(c.config.BatchSize, 1) {
			size += len(keys[n])
			if valueSize != nil {
				size += valueSize(keys[n])
			}
			n++
		}
		batches = append(batches, batch{route, keys[:n:n]})
		keys = keys[n:]
	}
	return batches, nil
}

// doOnKeys runs an action over sorted keys, and returns the first error once every batch has ended.
func (c *Client) doOnKeys(t *sim.Task, b backoffer, keys []txn.Key, a *action) error {
	batches, err := c.group(t, &b, keys, a.valueSize)
	if err != nil {
		return a.fail(keys, &b, err)
	}
	if len(batches) == 1 {
		return c.doOnBatch(t, &b, batches[0], a)
	}
	b.history.splitBatch()

	i := slices.IndexFunc(batches, func(each batch) bool { return a.primary != "" && each.has(a.primary) })
	if i < 0 {
		return c.doOnBatches(t, b, batches, a)
	}
	first := batches[i]
	if err := c.doOnBatch(t, &b, first, a); err != nil {
		return err
	}
	if a.postpone != nil {
		a.postpone(slices.DeleteFunc(slices.Clone(keys), first.has))
		return nil
	}
	return c.doOnBatches(t, b, slices.Delete(batches, i, i+1), a)
}

func (c *Client) doOnBatches(t *sim.Task, b backoffer, batches []batch, a *action) error {
	var first error
	t.Parallel(len(batches), func(t *sim.Task, i int) {
		err := c.doOnBatch(t, &b, batches[i], a)
		if first == nil {
			first = err
		}
	})
	return first
}

func (c *Client) doOnBatch(t *sim.Task, parent *backoffer, each batch, a *action) error {
	b := c.backoffers.Take()
	*b = *parent
	err := a.do(t, b, each)
	switch {
	case err == nil:
	case errors.Is(err, errRegroup):
		err = c.doOnKeys(t, *b, each.keys, a)
	default:
		err = a.fail(each.keys, b, err)
	}
	c.backoffers.Return(b)
	return err
}

// sendToAll sends one kind of command for every batch of keys. The primary, if there is one, goes first.
func (c *Client) sendToAll(t *sim.Task, share budgetShare, keys []txn.Key, primary txn.Key, command func([]txn.Key) txn.Command) error {
	return c.doOnKeys(t, c.newBackoffer(share), keys, &action{
		primary: primary,
		do: func(t *sim.Task, b *backoffer, each batch) error {
			return anyError(c.send(t, b, each.route, command(each.keys)))
		},
	})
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
