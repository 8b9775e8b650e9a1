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

// A fanOut does something to keys, a batch at a time.
type fanOut struct {
	// do handles one batch. If it returns errRegroup, that batch's keys are grouped again.
	do func(*sim.Task, *backoffer, batch) error
	// primary, if set, has its batch go first and alone.
	primary txn.Key
	// rest, if set, is given the keys that are left once the primary's batch is done, in place of sending them.
	rest func([]txn.Key)
	// weight, if set, is what a key's value adds to its batch.
	weight func(txn.Key) int
}

// group cuts sorted keys by Region, and then by size.
func (c *Client) group(t *sim.Task, b *backoffer, keys []txn.Key, weight func(txn.Key) int) ([]batch, error) {
	batches := make([]batch, 0, min(len(keys), 2))
	for len(keys) > 0 {
		route, err := c.locate(t, b, keys[0])
		if err != nil {
			return nil, err
		}
		n, size := 0, 0
		for ; n < len(keys) && route.Contains(keys[n]) && txn.Bytes(size) < max(c.config.BatchSize, 1); n++ {
			if size += len(keys[n]); weight != nil {
				size += weight(keys[n])
			}
		}
		batches, keys = append(batches, batch{route, keys[:n:n]}), keys[n:]
	}
	return batches, nil
}

// dispatch runs f over sorted keys, and returns the first error once every batch has ended.
func (c *Client) dispatch(t *sim.Task, b backoffer, keys []txn.Key, f *fanOut) error {
	batches, err := c.group(t, &b, keys, f.weight)
	if err != nil {
		return err
	}
	if len(batches) == 1 {
		return c.runBatch(t, b, batches[0], f)
	}
	if i := slices.IndexFunc(batches, func(each batch) bool { return f.primary != "" && each.has(f.primary) }); i >= 0 {
		first := batches[i]
		if err := c.runBatch(t, b, first, f); err != nil {
			return err
		}
		if batches = slices.Delete(batches, i, i+1); f.rest != nil {
			f.rest(slices.DeleteFunc(slices.Clone(keys), first.has))
			return nil
		}
	}
	return c.runAll(t, b, batches, f)
}

func (c *Client) runAll(t *sim.Task, b backoffer, batches []batch, f *fanOut) (first error) {
	t.Parallel(len(batches), func(t *sim.Task, i int) {
		if err := c.runBatch(t, b, batches[i], f); first == nil {
			first = err
		}
	})
	return first
}

func (c *Client) runBatch(t *sim.Task, b backoffer, each batch, f *fanOut) error {
	err := f.do(t, &b, each)
	if err != nil && errors.Is(err, errRegroup) {
		return c.dispatch(t, b, each.keys, f)
	}
	return err
}

// broadcast sends one kind of command for every batch of keys.
func (c *Client) broadcast(t *sim.Task, s share, keys []txn.Key, primary txn.Key, command func([]txn.Key) txn.Command) error {
	return c.dispatch(t, c.backoffer(s), keys, &fanOut{primary: primary, do: func(t *sim.Task, b *backoffer, each batch) error {
		return keyError(c.send(t, b, each.route, command(each.keys)))
	}})
}

// inBackground runs clean-up that nobody waits for. If it fails, resolvers finish the job.
func (c *Client) inBackground(work func(*sim.Task) error) {
	c.host.Go(func(t *sim.Task) { _ = work(t) })
}

// walk visits a range Region by Region. Visit returns where to go on from, or "" for the end of that part.
func (c *Client) walk(t *sim.Task, s share, keys txn.Range, visit func(*backoffer, *txn.Route, txn.Range) (txn.Key, error)) error {
	for b := c.backoffer(s); keys.Contains(keys.Start); {
		route, err := c.locate(t, &b, keys.Start)
		if err != nil {
			return err
		}
		switch next, err := visit(&b, route, keys.Intersect(route.Range)); {
		case errors.Is(err, errRegroup):
		case err != nil:
			return err
		case next == "" && route.End == "":
			return nil
		default:
			keys.Start, b = cmp.Or(next, route.End), c.backoffer(s)
		}
	}
	return nil
}
