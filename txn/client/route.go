package client

import (
	"slices"
	"sort"

	"github.com/txnsim/txnsim/sim"
	"github.com/txnsim/txnsim/txn"
)

// locate returns the route to key's Region: from the cache, which may be wrong, or else from the placement driver.
func (c *Client) locate(t *sim.Task, b *backoffer, key txn.Key) (*txn.Route, error) {
	for {
		if i := c.routesUpto(key); i > 0 && c.routes[i-1].Contains(key) {
			return c.routes[i-1], nil
		}
		reply, err := c.askPD(t, &txn.PDRequest{By: c.host.Name(), Op: txn.GetRegion, Range: txn.Range{Start: key}})
		if err != nil {
			return nil, err
		}
		if reply.Route.Region != nil {
			c.learn(reply.Route)
		} else if err := b.sleep(t, waitRegion); err != nil {
			return nil, err
		}
	}
}

// routesUpto returns how many cached routes start at or below key.
func (c *Client) routesUpto(key txn.Key) int {
	return sort.Search(len(c.routes), func(i int) bool { return c.routes[i].Start > key })
}

// learn caches a route in place of those that it overlaps.
func (c *Client) learn(route txn.Route) {
	if route.PeerOn(route.Leader).ID == 0 {
		route.Leader = route.Peers[0].Store
	}
	first := c.routesUpto(route.Start)
	last := first
	if first > 0 && c.routes[first-1].Contains(route.Start) {
		first--
	}
	for last < len(c.routes) && route.Contains(c.routes[last].Start) {
		last++
	}
	c.routes = slices.Replace(c.routes, first, last, &route)
}

func (c *Client) evict(route *txn.Route) {
	if i := c.routesUpto(route.Start); i > 0 && c.routes[i-1] == route {
		c.routes = slices.Delete(c.routes, i-1, i)
	}
}

// Believe makes the client take store for the leader of region, until an error corrects it.
func (c *Client) Believe(region *txn.Region, store txn.StoreID) {
	c.learn(txn.Route{Region: region})
	c.routes[c.routesUpto(region.Start)-1].Leader = store
}
