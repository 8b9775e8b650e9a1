//go:build ruleguard

// Package bans has the linter's rules against syntax that would keep a seed from replaying.
// .golangci.yml says which folders they cover, and bans the functions that would.
package bans

import "github.com/quasilyte/go-ruleguard/dsl"

func goroutines(m dsl.Matcher) {
	m.Match(`go $_($*_)`).Report("a run has one thread of control: use Process.Go")
	m.Match(`select { $*_ }`, `$_ <- $_`, `<-$_`).Report("a run has one thread of control: use Task.Park and Task.Wake")
}

func mapOrder(m dsl.Matcher) {
	m.Match(`for $_, $_ := range $x { $*_ }`, `for $_ := range $x { $*_ }`, `for $_, $_ = range $x { $*_ }`, `for $_ = range $x { $*_ }`).
		Where(m["x"].Type.Underlying().Is(`map[$_]$_`)).
		Report("a map's order changes from run to run: range over slices.Sorted(maps.Keys($x))")
	m.Match(`maps.Keys($_)`, `maps.Values($_)`, `maps.All($_)`).
		Where(!m["$$"].Node.Parent().Is("CallExpr")).
		Report("a map's order changes from run to run: pass $$ to slices.Sorted")
	m.Match(`$f($*_, maps.$g($_), $*_)`).
		Where(m["g"].Text.Matches(`^(Keys|Values|All)$`) && !m["f"].Text.Matches(`^slices\.Sorted`)).
		Report("a map's order changes from run to run: use slices.Sorted")
}
