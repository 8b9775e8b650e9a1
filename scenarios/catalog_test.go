package scenarios_test

import (
	"slices"
	"testing"

	"github.com/txnsim/txnsim/node"
	"github.com/txnsim/txnsim/sim"
)

// Package node sees only the points of the packages that it imports.
func TestTheModelsCatalogIsComplete(t *testing.T) {
	const module = "github.com/txnsim/txnsim/"
	declared := sim.DeclaredIn(module+"world", module+"txn", module+"memlock", module+"node")
	if !slices.Equal(node.Points().Points(), declared.Points()) {
		t.Errorf("the catalog has %v, but the model declares %v", node.Points().Names(), declared.Names())
	}
}
