package main

import (
	"fmt"

	"github.com/txnsim/txnsim/harness/protocol"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/world"
)

var system = protocol.New(protocol.Spec[client]{
	Servers: map[string]func(protocol.Node) world.Receiver{"leases": leaseService, "storage": storage},
	Client:  func(n protocol.Node) client { return client{n} },
	Points:  points,
	Defects: map[string]string{
		"no-fencing":        "the storage takes a write under any token",
		"only-writes-fence": "a read does not shut out the holders before it",
	},
	Operations: []protocol.Operation[client]{{Name: "increment", Run: func(c client, t *sim.Task, _ protocol.Args) (string, error) {
		count, err := c.increment(t)
		return fmt.Sprint(count), err
	}}},
	Checks:  []protocol.Check{{Name: "lost-increment", Summary: "two increments gave the same count", Holds: countsDiffer}},
	Final:   "increment",
	Timeout: leaseTime,
})

func countsDiffer(operations []protocol.Record) error {
	seen := map[string]protocol.Record{}
	for _, op := range operations {
		if !op.OK() {
			continue
		}
		if first, twice := seen[op.Result]; twice {
			return protocol.Blame(fmt.Errorf("%s and %s both counted to %s", first, op, op.Result), first, op)
		}
		seen[op.Result] = op
	}
	return nil
}
