package generate_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/generate"
	"github.com/txnsim/txnsim/scenarios/script"
	"github.com/txnsim/txnsim/sim"
)

func run(t *testing.T, s *script.Scenario, options scenarios.Options) *scenarios.Result {
	t.Helper()
	result, err := scenarios.Run(t.Context(), s, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSeedsPassAndReplayFromTheirFilesWithATrace(t *testing.T) {
	const seeds = 100
	digests, total := map[sim.Digest]bool{}, harness.Counts{}
	for seed := sim.Seed(1); seed <= seeds; seed++ {
		s := harness.Generate(scenarios.Model, seed, harness.Focus{})
		first := run(t, s, scenarios.Options{})
		if first.Verdict != checker.Pass {
			t.Errorf("seed %d: %s%v", seed, first.Reason, first.Violations)
		}
		saved, err := scenarios.Parse("saved.sim", strings.NewReader(s.String()))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if again := run(t, saved, scenarios.Options{Trace: func(sim.Time, sim.Event) {}}); again.Digest != first.Digest {
			t.Errorf("seed %d has digest %s, and its file %s", seed, first.Digest, again.Digest)
		}
		digests[first.Digest] = true
		total.Add(first.Counts)
	}
	if len(digests) != seeds || total.Committed < 20*seeds || total.Committed+total.Aborted < 50*seeds {
		t.Errorf("%d digests, with %+v", len(digests), total)
	}
}

func TestEveryScenarioIsValid(t *testing.T) {
	for seed := range sim.Seed(2000) {
		options := harness.Focus{Probe: []string{"", "transfer.frozen"}[seed%2]}
		if err := harness.Generate(scenarios.Model, seed, options).Validate(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// Each of these is a whole class of runs that no other move of the generator can stand in for.
func TestSeedsHaveEveryClassOfRun(t *testing.T) {
	const seeds, fewest = 500, 10
	classes := map[string]*regexp.Regexp{
		"a commit with a deadline":        regexp.MustCompile(`commit timeout=`),
		"a deferred uniqueness check":     regexp.MustCompile(`insert \S+ \S+ unlocked`),
		"an insert, and then a delete":    regexp.MustCompile(`insert .*\n\w+ delete `),
		"an index entry before the rows":  regexp.MustCompile(`put _\d+ \S+ unlocked`),
		"a late prewrite":                 regexp.MustCompile(`hold \w+ Prewrite.request`),
		"a lost reply to a commit":        regexp.MustCompile(`drop \w+ Commit.reply`),
		"a split under a commit":          regexp.MustCompile(`commit &\nsplit `),
		"a planned change of pd's leader": regexp.MustCompile(`transfer-pd pd[2-9]`),
		"a scan for keys only":            regexp.MustCompile(`scan .* keys-only`),
		"a load that reads on replicas":   regexp.MustCompile(`workload .* replica-reads=`),
		"a client cut off from pd":        regexp.MustCompile(`partition T\d+ pd\n`),
	}
	type generator func(harness.System, sim.Choices, harness.Focus) *script.Scenario
	for name, draw := range map[string]generator{"model": generate.From, "client-go": generate.ForClientGo} {
		found := map[string]int{}
		for seed := range uint64(seeds) {
			s := draw(scenarios.Model, rand.New(rand.NewPCG(seed, 0)), harness.Focus{})
			if err := s.Validate(); err != nil {
				t.Fatalf("%s, seed %d: %v", name, seed, err)
			}
			text := s.String()
			for class, pattern := range classes {
				if pattern.MatchString(text) {
					found[class]++
				}
			}
		}
		for class := range classes {
			if found[class] < fewest {
				t.Errorf("%s: only %d of %d seeds have %s", name, found[class], seeds, class)
			}
		}
	}
}

func TestTheUsersSettingsOverrideAllThatAreDrawn(t *testing.T) {
	target := fuzz.Target{System: scenarios.Model, Settings: []string{"scan-batch-size=100", "advance-ts-interval=7s", "locks=pipelined"}}
	for seed := range sim.Seed(100) {
		last := map[string]string{}
		for _, setting := range target.At(seed).Settings {
			last[setting.Name] = setting.Value
		}
		for _, pair := range target.Settings {
			if name, want, _ := strings.Cut(pair, "="); last[name] != want {
				t.Errorf("seed %d has %s=%s, not %s", seed, name, last[name], want)
			}
		}
	}
}
