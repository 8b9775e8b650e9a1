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

// send gets a command to a Region's leader, and deals with Region errors. The response's Err is a key error.
// The error is errRegroup, or says that the budget or the deadline has run out.
func (c *Client) send(t *sim.Task, b *backoffer, route *txn.Route, command txn.Command) (*txn.Response, error) {
	history := &b.history
	peersTried := 0
	for attempt := 0; peersTried < len(route.Peers) && attempt < attemptsPerReplica*len(route.Peers); attempt++ {
		if err := c.checkDeadline(); err != nil {
			return nil, err
		}
		if attempt > 0 {
			if !c.isCached(route) {
				break // Another request has found this route to be wrong.
			}
			history.resent = true
		}
		store := route.Leader
		response := c.sendOnce(t, store, c.newRequest(route, history.isRetry(route.Region), command))
		if response != nil && !isRegionError(response.Err) {
			return response, nil
		}
		history.failedIn = route.Region

		var err error
		switch {
		case response == nil:
			c.hit(probeNoAnswer)
			history.lostReply = true
			peersTried++
			route.Leader = nextPeer(route, store)
			err = b.backoff(t, boTiKVRPC)
		case response.Err.Code == txn.NotLeader && route.PeerOn(response.Err.Leader).ID == 0:
			peersTried++
			route.Leader = nextPeer(route, store)
			err = b.backoff(t, boRegionMiss)
		default:
			err = c.onRegionError(t, b, route, store, response.Err)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, c.regroup(t, b, route, 0, nil)
}

func (c *Client) newRequest(route *txn.Route, retry bool, command txn.Command) *txn.Request {
	request := c.requests.New()
	request.By, request.Region, request.Version = c.host.Name(), route.ID, route.Epoch.Version
	request.Retry, request.Command = retry, command
	return request
}

// sendOnce returns nil if no reply comes.
func (c *Client) sendOnce(t *sim.Task, store txn.StoreID, request *txn.Request) *txn.Response {
	reply, err := c.host.Call(t, store.Addr(), request, c.untilDeadline(c.config.RPCTimeout))
	if err != nil {
		return nil
	}
	return reply.(*txn.Response)
}

func isRegionError(err *txn.Error) bool { return err != nil && err.Code.IsRegionError() }

// onRegionError returns nil if the request should be sent again by the same route.
func (c *Client) onRegionError(t *sim.Task, b *backoffer, route *txn.Route, store txn.StoreID, failure *txn.Error) error {
	switch failure.Code {
	case txn.NotLeader:
		c.hit(probeRedirected)
		route.Leader = failure.Leader
		return nil
	case txn.StaleCommand:
		b.history.staleCommand = true
		return nil
	case txn.RegionNotFound:
		b.history.staleCommand = true // A peer that is destroyed gives this answer for the writes that it had proposed.
		return c.regroup(t, b, route, store, nil)
	case txn.MaxTimestampNotSynced:
		return b.backoff(t, boMaxTSNotSynced)
	case txn.ProposalInMergingMode:
		return b.backoff(t, boRegionMiss)
	case txn.ServerIsBusy:
		return b.backoff(t, boServerBusy)
	default: // EpochNotMatch and KeyNotInRegion.
		return c.regroup(t, b, route, store, failure.Regions)
	}
}

// nextPeer returns the store to try after one has failed, unless another request has already chosen it.
func nextPeer(route *txn.Route, failed txn.StoreID) txn.StoreID {
	if route.Leader != failed {
		return route.Leader
	}
	i := slices.IndexFunc(route.Peers, func(p txn.Peer) bool { return p.Store == failed })
	return route.Peers[(i+1)%len(route.Peers)].Store
}

// regroup drops a route, and returns errRegroup. It backs off first, unless the store has offered newer Regions.
func (c *Client) regroup(t *sim.Task, b *backoffer, route *txn.Route, store txn.StoreID, current []*txn.Region) error {
	c.evict(route)
	if len(current) > 0 && current[0].Epoch.Version > route.Epoch.Version {
		c.hit(probeRegrouped)
		for _, region := range current {
			c.learn(txn.Route{Region: region, Leader: store})
		}
	} else if err := b.backoff(t, boRegionMiss); err != nil {
		return err
	}
	return errRegroup
}

// sendToKey sends a command about one key, wherever that key is.
func (c *Client) sendToKey(t *sim.Task, b *backoffer, key txn.Key, command txn.Command) (*txn.Response, error) {
	for {
		route, err := c.locate(t, b, key)
		if err != nil {
			return nil, err
		}
		response, err := c.send(t, b, route, command)
		if !errors.Is(err, errRegroup) {
			return response, err
		}
	}
}

// anyError returns the error of a send or, failing that, the key error of its response.
func anyError(response *txn.Response, err error) error {
	if err == nil && response.Err != nil {
		return response.Err
	}
	return err
}
