package shrink

import (
	"slices"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/shrink"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/txn"
)

// withLayout returns s with a changed copy of its layout. The copy shares its slices, so change must replace them and not write to them.
func withLayout(s *script.Scenario, change func(*script.Layout)) *script.Scenario {
	layout := *script.LayoutOf(s)
	change(&layout)
	edited := *s
	edited.Layout = &layout
	return &edited
}

func currentLayout(search *shrink.Search) *script.Layout { return script.LayoutOf(search.Plan()) }

// removeLayout goes back to one Region on the usual stores with no data, as far as it can.
func removeLayout(search *shrink.Search) {
	shrink.Minimize(search, currentLayout(search).Regions, func(_, dropped []txn.Key) bool {
		return search.Try(withoutRegions(search.Plan(), dropped...))
	})
	shrink.Minimize(search, currentLayout(search).Leaders, func(rest, _ []script.Leader) bool {
		return search.Try(withLayout(search.Plan(), func(l *script.Layout) { l.Leaders = rest }))
	})
	if !search.ChecksUserRule() {
		shrink.Minimize(search, currentLayout(search).Load, func(rest, _ []txn.Pair) bool {
			return search.Try(withLayout(search.Plan(), func(l *script.Layout) { l.Load = rest }))
		})
	}
	removeDrivers(search)
	for currentLayout(search).Stores != script.DefaultStores {
		if !removeLastStore(search) {
			return
		}
	}
}

// removeDrivers goes back to one placement driver, or else to the fewest that can lose one.
func removeDrivers(search *shrink.Search) {
	const fewestWithFailover = 3
	layout := currentLayout(search)
	if layout.PDs == 0 {
		return
	}
	names := layout.PDNames()
	alone := search.Plan().Rename(shrink.Replacing(faults.RoleMachine, names, slices.Repeat([]string{script.PDName(1)}, len(names))))
	if !search.Try(withLayout(alone, func(l *script.Layout) { l.PDs = 0 })) && layout.PDs > fewestWithFailover {
		search.Try(withLayout(search.Plan(), func(l *script.Layout) { l.PDs = fewestWithFailover }))
	}
}

// withoutRegions folds the Regions that start at those keys into their left neighbours, which keep their leaders.
func withoutRegions(s *script.Scenario, starts ...txn.Key) *script.Scenario {
	return withLayout(s, func(l *script.Layout) {
		before := node.Layout{Splits: l.Regions}
		l.Leaders = slices.DeleteFunc(slices.Clone(l.Leaders), func(leader script.Leader) bool {
			i := before.RegionOf(leader.Key)
			return i > 0 && slices.Contains(starts, before.Splits[i-1])
		})
		l.Regions = slices.DeleteFunc(slices.Clone(l.Regions), func(key txn.Key) bool { return slices.Contains(starts, key) })
	})
}

// removeLastStore gives the last store's part to each other store in turn.
func removeLastStore(search *shrink.Search) bool {
	names := currentLayout(search).StoreNames()
	last := names[len(names)-1:]
	sizes := slices.Compact([]int{script.DefaultStores, max(len(names)-1, script.DefaultStores)})
	for _, other := range names {
		renamed := search.Plan().Rename(shrink.Replacing(faults.RoleMachine, last, []string{other}))
		for _, size := range sizes {
			if search.Try(withLayout(renamed, func(l *script.Layout) { l.Stores = size })) {
				return true
			}
		}
	}
	return false
}

var storeOrders = [][]string{
	{"s1", "s2", "s3"}, {"s2", "s3", "s1"}, {"s3", "s1", "s2"}, {"s2", "s1", "s3"}, {"s3", "s2", "s1"}, {"s1", "s3", "s2"},
}

// tryStoreOrders tries s with the first three stores in each other's parts, since an edit may have changed which one leads.
func tryStoreOrders(search *shrink.Search, s *script.Scenario) {
	tried := map[string]bool{}
	for _, order := range storeOrders {
		candidate := s.Rename(shrink.Replacing(faults.RoleMachine, storeOrders[0], order))
		text := candidate.String()
		if !tried[text] && search.Try(candidate) {
			return
		}
		tried[text] = true
	}
}

// flatten does without Regions and changes of leader, or has the set-up make the Regions.
func flatten(search *shrink.Search) {
	for _, start := range slices.Backward(currentLayout(search).Regions) {
		tryStoreOrders(search, withoutRegions(search.Plan(), start))
	}
	for i := len(currentLayout(search).Leaders) - 1; i >= 0; i-- {
		tryStoreOrders(search, withLayout(search.Plan(), func(l *script.Layout) { l.Leaders = slices.Concat(l.Leaders[:i], l.Leaders[i+1:]) }))
	}
	for i := len(search.Plan().Steps) - 1; i >= 0; i = min(i, len(search.Plan().Steps)) - 1 {
		step := search.Plan().Steps[i].Innermost()
		if !changesCluster(step) {
			continue
		}
		rest := shrink.WithoutGroups(search.Plan(), shrink.Group{i})
		if split, ok := step.Action.(script.Split); ok {
			rest = withLayout(rest, func(l *script.Layout) { l.Regions = append(slices.Clone(l.Regions), split.Key) })
		}
		tryStoreOrders(search, rest)
	}
}

// changesCluster is true of a step that takes time and is no client's.
func changesCluster(step harness.Step) bool {
	return step.Traits().HasResult && step.Traits().Client == ""
}

// preload turns a transaction that only provides rows into a load.
func preload(search *shrink.Search) {
	if search.ChecksUserRule() {
		return
	}
	s := search.Plan()
	for _, group := range shrink.Transactions(s) {
		load := slices.Clone(script.LayoutOf(s).Load)
		for _, i := range group {
			write, ok := script.StatementOf[script.Write](s.Steps[i])
			if ok && !slices.ContainsFunc(load, func(row txn.Pair) bool { return row.Key == write.Key }) {
				load = append(load, txn.Pair{Key: write.Key, Value: "0"})
			}
		}
		candidate := withLayout(shrink.WithoutGroups(s, group), func(l *script.Layout) { l.Load = load })
		if len(load) > len(script.LayoutOf(s).Load) && search.Try(candidate) {
			return
		}
	}
}
