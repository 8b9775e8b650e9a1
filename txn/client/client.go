// Package client is a model of client-go: it routes requests, locks, commits, resolves the locks that it meets,
// and drives garbage collection. Every call waits in the task that it is given, and every error is a *txn.Error.
package client

import (
	"time"

	"github.com/txnsim/txnsim/internal/slab"
	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
	"github.com/txnsim/txnsim/world"
)

// pdTimeout bounds one call to the placement driver.
const pdTimeout = 3 * time.Second

// A Witness is shown every timestamp that a client gets.
type Witness interface {
	// Asked is called before a request. What it returns goes to Answered, with zero if no answer came.
	Asked() txn.Timestamp
	Answered(asked, answer txn.Timestamp)
}

// A Client is a client machine, from its start until it crashes. Its caches outlast its transactions.
type Client struct {
	*shared
	// deadline is when its calls give up, or zero if they have no deadline.
	deadline sim.Time
	// replica is the store to which its reads go first, or zero for the leader.
	replica txn.StoreID
	// background is the same client with no deadline, for work that outlives the call that started it.
	background *Client
}

// shared is what a client has in common with its background.
type shared struct {
	host     *world.Host
	pd       *txn.PDLink
	config   *txn.ClientConfig
	rules    *txn.Rules
	witness  Witness
	routes   []*txn.Route // The Region cache, by start key.
	statuses statusCache

	lastTS   txn.Timestamp
	lastTSAt time.Duration

	// These requests never vary, so they are allocated once.
	getTimestamp, beginTxn txn.PDRequest

	requests   slab.Of[txn.Request]
	batches    slab.Of[batch]
	backoffers slab.Spares[backoffer]
	keyLists   slab.Of[txn.Key]
}

// New returns a client with empty caches.
func New(host *world.Host, config *txn.ClientConfig, rules *txn.Rules, witness Witness) *Client {
	s := &shared{
		host:         host,
		pd:           txn.NewPDLink(host),
		config:       config,
		rules:        rules,
		witness:      witness,
		getTimestamp: txn.PDRequest{By: host.Name(), Op: txn.GetTimestamp},
		beginTxn:     txn.PDRequest{By: host.Name(), Op: txn.BeginTxn},
	}
	background := &Client{shared: s}
	background.background = background
	return &Client{shared: s, background: background}
}

// Touches implements sim.Subject, for the client's probes.
func (*Client) Touches(string) bool { return false }

// CausedBy implements sim.Subject.
func (c *Client) CausedBy(client string) bool { return client == c.host.Name() }

func (c *Client) hit(probe sim.Point) { c.host.Hit(probe, c) }

// inBackground runs clean-up that nobody waits for. If it fails, resolvers finish the job.
func (c *Client) inBackground(work func(*sim.Task, *Client) error) {
	c.host.Go(func(t *sim.Task) { _ = work(t, c.background) })
}

func (c *Client) askPD(t *sim.Task, request *txn.PDRequest) (*txn.PDReply, error) {
	b := c.newBackoffer(pdShare)
	for {
		if err := c.checkDeadline(); err != nil {
			return nil, err
		}
		reply, err := c.pd.Call(t, request, c.untilDeadline(min(pdTimeout, c.config.RPCTimeout)))
		if err == nil {
			return reply, nil
		}
		if err := b.backoff(t, boPDRPC); err != nil {
			return nil, err
		}
	}
}

// Timestamp gets a new timestamp.
func (c *Client) Timestamp(t *sim.Task) (txn.Timestamp, error) {
	return c.timestamp(t, &c.getTimestamp)
}

func (c *Client) timestamp(t *sim.Task, request *txn.PDRequest) (ts txn.Timestamp, err error) {
	asked := c.witness.Asked()
	// This is deferred so that it also runs when a crash unwinds the task.
	defer func() { c.witness.Answered(asked, ts) }()
	reply, err := c.askPD(t, request)
	if err != nil {
		return 0, err
	}
	if reply.TS > c.lastTS {
		c.lastTS = reply.TS
		c.lastTSAt = c.host.Now()
	}
	return reply.TS, nil
}

// lowResolutionTimestamp returns a timestamp that is recent enough to judge a TTL by.
func (c *Client) lowResolutionTimestamp(t *sim.Task) (txn.Timestamp, error) {
	if c.lastTS != 0 && c.host.Now()-c.lastTSAt < c.config.TimestampCacheLifetime {
		return c.lastTS, nil
	}
	return c.Timestamp(t)
}
