package story

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/story/transcript"
	"github.com/txnsim/txnsim/internal/spelling"
)

// A Filter narrows a story. A line must pass every field that is set, and may match any entry of a list.
// The zero Filter gives the default story.
type Filter struct {
	Keys []string
	// Txns are transactions or operations as the story names them (T1#2), or clients (T1).
	Txns []string
	// Stores are servers.
	Stores []string
	// From and Until count from the script's first step. A zero Until is no end.
	From, Until time.Duration
	// All keeps every line that passes, with retries and redirects, and folds none.
	All bool
}

func (f Filter) narrows() bool {
	return len(f.Keys)+len(f.Txns)+len(f.Stores) > 0 || f.From != 0 || f.Until != 0
}

// resolve checks f against the run, and spells its names as the run does.
func (s *Story) resolve(f Filter) (Filter, error) {
	if f.From < 0 || f.Until < 0 {
		return f, errors.New("a time counts from the script's first step, and cannot be negative")
	}
	if f.Until != 0 && f.Until < f.From {
		return f, fmt.Errorf("the time from %s until %s is empty", f.From, f.Until)
	}
	err := s.checkKeys(f.Keys)
	if err != nil {
		return f, err
	}
	f.Stores, err = spellAll("store", f.Stores, s.run.Servers)
	if err != nil || len(f.Txns) == 0 {
		return f, err
	}
	f.Txns, err = spellAll(s.run.Plan.System.Catalog().Unit(), f.Txns, s.run.TxnNames())
	return f, err
}

func (s *Story) checkKeys(wanted []string) error {
	if len(wanted) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, key := range s.run.Keys {
		known[key] = true
	}
	for _, n := range s.notes {
		for _, key := range n.Keys {
			known[key] = true
		}
	}
	for _, key := range wanted {
		if !known[key] {
			return spelling.Unknown("key", key, slices.Sorted(maps.Keys(known)))
		}
	}
	return nil
}

func spellAll(kind string, names, valid []string) ([]string, error) {
	names = slices.Clone(names)
	for i, name := range names {
		if slices.Contains(valid, name) {
			continue
		}
		spelt, err := spelling.Spell(kind, name, valid)
		if err != nil {
			return nil, err
		}
		names[i] = spelt
	}
	return names, nil
}

// passing returns the notes that pass f. A key keeps the begins and outcomes of those who use it, and the faults around them.
func (s *Story) passing(f Filter) (passed []*transcript.Note) {
	if !f.narrows() {
		return s.notes
	}
	onKey := func(n *transcript.Note) bool { return slices.ContainsFunc(f.Keys, n.Touches) }
	users := map[harness.TxnID]bool{}
	for _, n := range s.notes {
		if n.Txns != nil && onKey(n) {
			users[n.Txns[0]] = true
		}
	}
	named := func(id harness.TxnID) bool {
		return slices.Contains(f.Txns, s.run.TxnName(id)) || slices.Contains(f.Txns, s.run.Owner(id))
	}
	for _, n := range s.notes {
		inTime := n.At >= f.From && (f.Until == 0 || n.At <= f.Until)
		onStore := len(f.Stores) == 0 || slices.Contains(f.Stores, n.Where)
		ofTxn := len(f.Txns) == 0 || slices.Contains(f.Txns, n.Client) || slices.ContainsFunc(n.Txns, named)
		ofUser := n.Txns == nil && n.Client == "" || n.Txns != nil && users[n.Txns[0]]
		ofKey := len(f.Keys) == 0 || onKey(n) || n.Keyless() && ofUser
		if n.Kind != transcript.Comment && inTime && onStore && ofTxn && ofKey {
			passed = append(passed, n)
		}
	}
	return passed
}
