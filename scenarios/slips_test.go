package scenarios_test

import (
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios"
)

func TestARunThatTestsLessThanWasMeantDoesNotPass(t *testing.T) {
	for steps, want := range map[string]string{
		"T get a=>2":                         "slip for => with a space",
		"T get a -> 2":                       "slip for => with a space",
		"T get a >= 2":                       "slip for => with a space",
		"T get a --> 2":                      "slip for => with a space",
		"T get a \u21d2 2":                   "slip for => with a space",
		"T get a = 2":                        "slip for => with a space",
		"T get a\u00a0=>\u00a02":             "slip for => with a space",
		"T lock a timout=5s":                 "the option timeout",
		"T lock a timeout=5":                 "the option timeout",
		"T get a replca=s2":                  "the option replica",
		"expect total 1 a\ndelete-range a b": "a delete-range covers",
		`T get "a=>2" "->" "timeout=5" b=1`:  "",
	} {
		s, err := scenarios.Parse("t.sim", strings.NewReader("load a=1\nT begin\n"+steps))
		if err != nil {
			t.Fatal(err)
		}
		r := runFile(t, s)
		if (r.Verdict == checker.Pass) != (want == "") || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: %s %s, want %q", steps, r.Verdict, r.Reason, want)
		}
	}
}

func TestAnExpectedViolationExcusesNoSlip(t *testing.T) {
	const lostUpdate = `defect prewrite-skips-conflict-check
		expect violation lost-update
		A begin optimistic
		B begin optimistic
		A put a 1
		B put a 2
		A commit
		B commit
	`
	for steps, want := range map[string]checker.Verdict{"": checker.Pass, "C begin\nC get a=>7": checker.Unknown} {
		s, err := scenarios.Parse("t.sim", strings.NewReader(lostUpdate+steps))
		if err != nil {
			t.Fatal(err)
		}
		if r := runFile(t, s); r.Verdict != want {
			t.Errorf("%q: %s %s, want %s", steps, r.Verdict, r.Reason, want)
		}
	}
}
