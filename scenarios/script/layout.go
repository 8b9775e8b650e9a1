package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/txn"
)

// DefaultStores is the size of a cluster whose file names none.
const DefaultStores = 3

// A Layout is how a scenario's cluster starts.
type Layout struct {
	Stores  int
	PDs     int       // the number of placement drivers; zero means one
	Regions []txn.Key // the split points, in order
	Leaders []Leader
	Load    []txn.Pair
	// HasGateway is set by the system, not by the file. Faults can then name the machine Gateway.
	HasGateway bool

	// These hold the line of each leader and each loaded row, if they came from a file.
	leaderLines, loadLines []int
}

// A Leader says which store leads a key's Region.
type Leader struct {
	Key   txn.Key
	Store txn.StoreID
}

// NewLayout returns the layout of an empty file.
func NewLayout() *Layout { return &Layout{Stores: DefaultStores} }

// LayoutOf returns a scenario's layout.
func LayoutOf(s *Scenario) *Layout { return s.Layout.(*Layout) }

// Nodes returns the layout as the cluster takes it.
func (l *Layout) Nodes() node.Layout {
	nodes := node.Layout{Stores: l.Stores, PDs: l.PDs, Splits: l.Regions, Load: l.Load, Leaders: map[int]txn.StoreID{}}
	for _, leader := range l.Leaders {
		nodes.Leaders[nodes.RegionOf(leader.Key)] = leader.Store
	}
	return nodes
}

// StoreNames returns the stores' machines.
func (l *Layout) StoreNames() (names []string) {
	for i := range min(l.Stores, MaxStores) {
		names = append(names, txn.StoreID(i+1).String())
	}
	return names
}

var layoutVerbs = []string{"stores", "pds", "regions", "leader", "load"}

// Parse implements harness.Layout.
func (l *Layout) Parse(verb string, line *harness.Line) {
	switch verb {
	case "stores":
		l.Stores = line.Int("the number of stores")
		line.Fail(checkStores(l.Stores))
	case "pds":
		l.PDs = line.Int("the number of placement drivers")
		line.Fail(checkPDs(l.PDs))
	case "regions":
		for _, word := range line.Rest("a split point") {
			l.addRegion(line, txn.Key(word.Text))
		}
	case "leader":
		l.Leaders = append(l.Leaders, Leader{readKey(line), readStore(line)})
		l.leaderLines = append(l.leaderLines, line.Number)
	case "load":
		line.Pairs("KEY=VALUE", func(key, value string) {
			l.Load = append(l.Load, txn.Pair{Key: txn.Key(key), Value: value})
			l.loadLines = append(l.loadLines, line.Number)
		})
		line.Fail(checkLoad(len(l.Load)))
	}
}

func (l *Layout) addRegion(line *harness.Line, start txn.Key) {
	line.Fail(checkKey(start))
	i, known := slices.BinarySearch(l.Regions, start)
	if !known && line.Err() == nil {
		l.Regions = slices.Insert(l.Regions, i, start)
		line.Fail(syntax.InRange(regionCount, len(l.Regions)+1, 1, MaxRegions))
	}
}

// Lines implements harness.Layout.
func (l *Layout) Lines() (lines []string) {
	if l.Stores != DefaultStores {
		lines = append(lines, fmt.Sprint("stores ", l.Stores))
	}
	if l.PDs != 0 {
		lines = append(lines, fmt.Sprint("pds ", l.PDs))
	}
	lines = append(lines, harness.ListLines("regions", l.Regions, quoteKey)...)
	for _, leader := range l.Leaders {
		lines = append(lines, fmt.Sprintf("leader %s %s", quoteKey(leader.Key), leader.Store))
	}
	quoteRow := func(row txn.Pair) string { return syntax.QuotePair(string(row.Key), row.Value) }
	return append(lines, harness.ListLines("load", l.Load, quoteRow)...)
}

// Rename implements harness.Layout. Where two keys get one name, the first row and one split point remain.
func (l *Layout) Rename(r faults.Renamer) harness.Layout {
	renamed := &Layout{Stores: l.Stores, PDs: l.PDs, HasGateway: l.HasGateway, Regions: renameKeys(r, l.Regions)}
	slices.Sort(renamed.Regions)
	renamed.Regions = slices.Compact(renamed.Regions)
	for _, leader := range l.Leaders {
		renamed.Leaders = append(renamed.Leaders, Leader{renameKey(r, leader.Key), renameStore(r, leader.Store)})
	}
	loaded := map[txn.Key]bool{}
	for _, row := range l.Load {
		row = txn.Pair{Key: renameKey(r, row.Key), Value: r.Name(faults.RoleValue, row.Value)}
		if !loaded[row.Key] {
			loaded[row.Key] = true
			renamed.Load = append(renamed.Load, row)
		}
	}
	return renamed
}

const regionCount = "the number of Regions"

func checkStores(n int) error { return syntax.InRange("the number of stores", n, 1, MaxStores) }

func checkLoad(n int) error { return syntax.InRange("the number of loaded keys", n, 0, MaxKeys) }

// Validate implements harness.Layout.
func (l *Layout) Validate(s *harness.Scope) {
	for _, name := range append(l.StoreNames(), PD, GCWorker) {
		s.Declare(harness.DeclaredMachine, name)
	}
	if l.HasGateway {
		s.Declare(harness.DeclaredMachine, Gateway)
		if s.Anywhere(harness.DeclaredClient, Gateway) {
			s.Failf("%s stands for the programs that connect, so it cannot name a client of the script", Gateway)
		}
	}
	l.validatePDs(s)
	s.Fail(checkStores(l.Stores))
	s.Fail(checkLoad(len(l.Load)))
	s.Count(regionCount, len(l.Regions)+1, MaxRegions)
	if s.Err() != nil {
		return
	}
	for i, key := range l.Regions {
		s.Fail(checkKey(key))
		if i > 0 && key <= l.Regions[i-1] {
			s.Failf("split points must be sorted and distinct")
		}
	}
	for i, leader := range l.Leaders {
		s.Blame(lineAt(l.leaderLines, i))
		s.Fail(cmp.Or(checkKey(leader.Key), l.checkStore(leader.Store)))
	}
	loaded := make(map[txn.Key]bool, len(l.Load))
	for i, row := range l.Load {
		s.Blame(lineAt(l.loadLines, i))
		s.Fail(checkKey(row.Key))
		s.Text(row.Value)
		if loaded[row.Key] {
			s.Failf("%.64q is loaded twice", row.Key)
		}
		loaded[row.Key] = true
	}
}

func lineAt(lines []int, i int) int {
	if i < len(lines) {
		return lines[i]
	}
	return 0
}

func (l *Layout) checkStore(id txn.StoreID) error {
	if id < 1 || int64(id) > int64(l.Stores) {
		return fmt.Errorf("unknown store %s: the last is s%d", id, l.Stores)
	}
	return nil
}

// CheckName implements harness.Layout.
func (l *Layout) CheckName(s *harness.Scope, role faults.Role, name string) {
	if role == faults.RoleKey {
		s.Fail(checkKey(txn.Key(name)))
		return
	}
	if key, isLeader := LeaderKey(name); isLeader {
		s.Fail(checkKey(key))
		return
	}
	if l.checkPDName(s, name) {
		return
	}
	if id, isStore := StoreID(name); isStore {
		s.Fail(l.checkStore(id))
	}
	if harness.IsWorkloadClient(name) && !s.Anywhere(harness.DeclaredMachine, name) {
		workload, client, _ := strings.Cut(name[1:], ".")
		s.Failf("unknown client %s: the script has no workload %s with a client %s", name, workload, client)
	}
	s.Require(harness.DeclaredMachine, "store or client", name)
}
