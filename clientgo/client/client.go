// Package client runs the unmodified client-go on a machine of the simulation.
//
// client-go reaches the stores and the placement driver through two interfaces, which this package implements with
// the messages that the model client sends. It opens no socket and looks up no name. On top of client-go, Txn adds
// the little that TiDB does to run a statement, so a Client is a driver.Client.
package client

import (
	"context"
	"time"

	"github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/txnkv"

	"github.com/txnsim/txnsim/clientgo/lockstep"
	"github.com/txnsim/txnsim/node/config"
	"github.com/txnsim/txnsim/scenarios/driver"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// A Fleet is the clients of one run.
type Fleet struct {
	Workaround Workaround
	// Stuck, if set, is told of a client that spins on a lock.
	Stuck func(lock txn.KeyLock, message string)

	attempts  map[txn.Timestamp]*commitAttempt // by start timestamp
	fairLocks fairLocks
	lockstep  *lockstep.Lockstep
	// safePoints stands for the key in PD's etcd from which every client reads the GC safe point.
	safePoints tikv.SafePointKV
	safePoint  txn.Timestamp
	clients    []*Client
}

// Run calls body, which must make and run one simulation whose clients come from the Fleet. See lockstep.Run for its errors.
func Run(seed sim.Seed, body func(*Fleet)) error {
	return lockstep.Run(seed, func(l *lockstep.Lockstep) {
		defer giveUpRetries()
		seedReplicaChoice(seed)
		body(&Fleet{attempts: map[txn.Timestamp]*commitAttempt{}, fairLocks: fairLocks{}, lockstep: l, safePoints: tikv.NewMockSafePointKV()})
	})
}

// A Client is one life of one client machine. It connects when it is first used.
type Client struct {
	fleet     *Fleet
	host      *world.Host
	pd        *txn.PDLink
	config    *config.Config
	cluster   driver.Cluster
	process   *lockstep.Process
	probes    probes
	leftovers leftovers
	timeout   time.Duration
	replica   replicaChoice
	beliefs   []txn.Route // that have yet to reach client-go's Region cache
	latest    *Txn        // nil if no statement has begun one

	connecting chan struct{} // a mutex that can be held while simulated time passes
	kv         *txnkv.Client // nil until it has connected
}

// New starts a client on a machine that has just booted. Every client of a run has the first one's settings.
func (f *Fleet) New(host *world.Host, c *config.Config, cluster driver.Cluster) *Client {
	if f.clients == nil {
		configure(c)
	}
	client := &Client{
		fleet:      f,
		pd:         txn.NewPDLink(host),
		host:       host,
		config:     c,
		cluster:    cluster,
		process:    f.lockstep.Attach(host),
		probes:     probes{host: host, foreign: map[txn.Timestamp]bool{}, prewritten: map[txn.Key]bool{}},
		leftovers:  newLeftovers(),
		connecting: make(chan struct{}, 1),
	}
	f.clients = append(f.clients, client)
	f.lockstep.AtClose(client.close)
	return client
}

// SetTimeout gives the context of each later call a deadline that far from the call's start. Zero is no deadline.
func (c *Client) SetTimeout(d time.Duration) { c.timeout = d }

// Do runs f on a goroutine of the client's machine, and makes the task wait for it. It returns f's error as it is.
// If the machine crashes meanwhile, the task ends, and f's calls to the cluster block until the run is over.
func (c *Client) Do(t *sim.Task, f func(context.Context, *txnkv.Client) error) (err error) {
	timeout, beliefs := c.timeout, c.beliefs
	c.beliefs = nil
	clear(c.leftovers.meetings)
	c.process.Do(t, func() {
		ctx := context.Background()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		err = c.connect(ctx)
		if err == nil {
			c.adopt(ctx, beliefs)
			err = f(ctx, c.kv)
		}
	})
	return err
}

// run is Do for the statement layer, whose errors are *txn.Error.
func (c *Client) run(t *sim.Task, f func(context.Context) error) error {
	err := c.Do(t, func(ctx context.Context, _ *txnkv.Client) error { return Classify(ctx, f(ctx)) })
	return Classify(context.Background(), err)
}

// GetLatest implements driver.Client.
func (c *Client) GetLatest(t *sim.Task, key txn.Key) (value txn.Value, err error) {
	err = c.run(t, func(ctx context.Context) error {
		snapshot := c.kv.GetSnapshot(uint64(txn.MaxTimestamp))
		c.replica.prepare(snapshot)
		values, err := read(ctx, snapshot, []txn.Key{key})
		if err == nil {
			value = values[0]
		}
		return err
	})
	return value, err
}
