package main

import (
	"strings"
	"testing"
)

func TestTheCorrectRegisterPasses(t *testing.T) {
	if got := search(200, false); got != "200 seeds pass" {
		t.Error(got)
	}
}

func TestThePlantedBugIsFoundAndReplays(t *testing.T) {
	got := search(1000, true)
	if !strings.Contains(got, " fails. ") {
		t.Error(got)
	}
	if again := search(1000, true); again != got {
		t.Errorf("first:\n%s\nthen:\n%s", got, again)
	}
}
