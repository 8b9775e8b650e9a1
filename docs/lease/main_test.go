package main

import (
	"testing"

	"github.com/txnsim/txnsim/harness/harnesstest"
)

func TestLease(t *testing.T) { harnesstest.Seeds(t, system, 1, 200, harnesstest.Options{}) }

func TestEachPlantedBugShrinksToFiveFaults(t *testing.T) { harnesstest.Defects(t, system, 3000, 5) }
