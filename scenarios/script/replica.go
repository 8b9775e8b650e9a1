package script

// This file has the option replica=S of the statements that read a snapshot, and what else concerns reads on replicas.

import (
	"errors"

	"github.com/txnsim/txnsim/faults"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/syntax"
	"github.com/txnsim/txnsim/txn"
)

func replicaOption(to *txn.StoreID) syntax.Option {
	parse := func(name string) (txn.StoreID, error) {
		id, ok := StoreID(name)
		if !ok || id == 0 {
			return 0, errors.New("stores are named s1, s2 and so on")
		}
		return id, nil
	}
	return syntax.Value("replica", to, syntax.Codec[txn.StoreID]{Parse: parse, Format: txn.StoreID.String})
}

func validateReplica(s *harness.Scope, id txn.StoreID) {
	if id != 0 {
		validateStore(s, id)
	}
}

func renameReplica(r faults.Renamer, id txn.StoreID) txn.StoreID {
	if id == 0 {
		return 0
	}
	return renameStore(r, id)
}

// HasStaleRead reports whether any step or workload of a scenario begins a stale read.
func HasStaleRead(s *Scenario) bool {
	for _, client := range harness.ActionsOf[Client](s) {
		if begin, ok := client.Statement.(Begin); ok && begin.Stale != 0 {
			return true
		}
	}
	for _, w := range harness.ActionsOf[Workload](s) {
		if w.Stale != 0 {
			return true
		}
	}
	return false
}
