package client

import (
	"errors"
	"slices"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

var (
	probeRedirected = sim.NewProbe("client.redirected", "a client follows a NotLeader hint")
	probeRegrouped  = sim.NewProbe("client.regrouped", "a client learns of a split or a merge, and groups its keys again")
	probeNoAnswer   = sim.NewProbe("client.no-answer", "a client's request times out or is refused")
)

// errRegroup says that a route is no good, so its keys must be grouped again.
var errRegroup = errors.New("the Region has changed")

// attemptsPerReplica bounds the resends that need no sleep.
const attemptsPerReplica = 10

// send gets a command to a Region's leader. A response's Err is a key error; the error is errRegroup, or the end of the budget.
func (c *Client) send(t *sim.Task, b *backoffer, route *txn.Route, command txn.Command) (*txn.Response, error) {
	for tried, attempt := 0, 0; tried < len(route.Peers) && attempt < attemptsPerReplica*len(route.Peers); attempt++ {
		store := route.Leader
		request := &txn.Request{By: c.host.Name(), Region: route.ID, Version: route.Epoch.Version, Retry: b.resent, Command: command}
		reply, err := c.host.Call(t, store.Addr(), request, c.config.RPCTimeout)
		code := txn.TiKVServerTimeout
		var failure *txn.Error
		if err == nil {
			if failure = reply.(*txn.Response).Err; failure == nil {
				return reply.(*txn.Response), nil
			}
			code = failure.Code
		}
		b.resent, err = true, nil
		switch code {
		case txn.TiKVServerTimeout:
			c.hit(probeNoAnswer)
			tried++
			err = c.tryNextPeer(t, b, route, store, waitRPC)
		case txn.NotLeader:
			if route.PeerOn(failure.Leader).ID != 0 {
				c.hit(probeRedirected)
				route.Leader = failure.Leader
				continue
			}
			tried++
			err = c.tryNextPeer(t, b, route, store, waitRegion)
		case txn.StaleCommand:
		case txn.EpochNotMatch:
			return nil, c.regroup(t, b, route, store, failure.Regions)
		case txn.RegionNotFound:
			tried = len(route.Peers)
		case txn.MaxTimestampNotSynced:
			err = b.sleep(t, waitMaxTS)
		case txn.ProposalInMergingMode:
			err = b.sleep(t, waitRegion)
		case txn.ServerIsBusy:
			err = b.sleep(t, waitBusy)
		default:
			return reply.(*txn.Response), nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, c.regroup(t, b, route, 0, nil)
}

func (c *Client) tryNextPeer(t *sim.Task, b *backoffer, route *txn.Route, failed txn.StoreID, why wait) error {
	if route.Leader == failed {
		i := slices.IndexFunc(route.Peers, func(p txn.Peer) bool { return p.Store == failed })
		route.Leader = route.Peers[(i+1)%len(route.Peers)].Store
	}
	return b.sleep(t, why)
}

// regroup drops a route. It backs off unless the store has offered newer Regions.
func (c *Client) regroup(t *sim.Task, b *backoffer, route *txn.Route, store txn.StoreID, current []*txn.Region) error {
	c.evict(route)
	if len(current) > 0 && current[0].Epoch.Version > route.Epoch.Version {
		c.hit(probeRegrouped)
		for _, region := range current {
			c.learn(txn.Route{Region: region, Leader: store})
		}
	} else if err := b.sleep(t, waitRegion); err != nil {
		return err
	}
	return errRegroup
}

// sendTo sends a command about one key, wherever that key is.
func (c *Client) sendTo(t *sim.Task, b *backoffer, key txn.Key, command txn.Command) (*txn.Response, error) {
	for {
		route, err := c.locate(t, b, key)
		if err != nil {
			return nil, err
		}
		if response, err := c.send(t, b, route, command); !errors.Is(err, errRegroup) {
			return response, err
		}
	}
}

// keyError returns whichever way a request failed.
func keyError(response *txn.Response, err error) error {
	if err == nil && response.Err != nil {
		return response.Err
	}
	return err
}
