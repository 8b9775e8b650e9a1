package main

import (
	"strings"
	"testing"

	"github.com/txnsim/txnsim/harness/harnesstest"
)

func TestRegister(t *testing.T) { harnesstest.Seeds(t, system, 1, 200, harnesstest.Options{}) }

func TestThePlantedBugIsFoundAndReplays(t *testing.T) {
	got := search(1000, "no-write-back")
	if !strings.Contains(got, " fails. ") {
		t.Error(got)
	}
	if again := search(1000, "no-write-back"); again != got {
		t.Errorf("first:\n%s\nthen:\n%s", got, again)
	}
}

func TestEachPlantedBugShrinksToFiveFaults(t *testing.T) { harnesstest.Defects(t, system, 3000, 5) }
