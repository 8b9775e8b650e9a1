package scenarios

import "github.com/txnsim/txnsim/sim"

// A watchedGate is the injector, seen through Options.Watch.
type watchedGate struct{ *runner }

func (g watchedGate) Reached(site sim.Site) {
	g.options.Watch(g.sim.Now(), site, func() { g.injector.Reached(site) })
}

func (g watchedGate) Intercept(site sim.Site, work sim.Passage) (taken bool) {
	g.options.Watch(g.sim.Now(), site, func() { taken = g.injector.Intercept(site, work) })
	return taken
}
