package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/txnsim/txnsim/internal/mutate/mutant"
)

const toy = "testdata/toy/main.go"

func toySites(t *testing.T, edit *strings.Replacer) []site {
	t.Helper()
	source, err := os.ReadFile(toy)
	if err != nil {
		t.Fatal(err)
	}
	sites, err := findSites(toy, []byte(edit.Replace(string(source))))
	if err != nil {
		t.Fatal(err)
	}
	return sites
}

func TestEachSwitchMakesOneChange(t *testing.T) {
	sites := toySites(t, strings.NewReplacer())
	program, err := build(sites, "./testdata/toy", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	names := []string{"none"}
	for _, s := range sites {
		names = append(names, fmt.Sprint(s.operator, " ", s.text))
	}
	got := map[string]string{}
	for number, name := range names {
		run := exec.Command(program)
		run.Env = append(os.Environ(), fmt.Sprintf("%s=%d", mutant.Variable, number))
		output, err := run.Output()
		if err != nil {
			t.Fatal(err)
		}
		got[name] = string(output)
	}
	want := map[string]string{
		"none":             "10 20 0",
		"negate n > 2":     "0 0 30",
		"shift n > 2":      "10 0 0",
		"drop return 0":    "10 20 30",
		"drop n *= factor": "1 2 0",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestIDsSurviveEditsElsewhere(t *testing.T) {
	after := toySites(t, strings.NewReplacer("func scale(n int) int {", "func scale(n int) int {\nn++\n"))
	for _, before := range toySites(t, strings.NewReplacer()) {
		if !slices.ContainsFunc(after, func(s site) bool { return s.id == before.id && s.text == before.text }) {
			t.Errorf("%s has lost its ID", before)
		}
	}
}

func TestHalvesShareNoMutant(t *testing.T) {
	t.Chdir("../..")
	sites, err := allSites()
	if err != nil {
		t.Fatal(err)
	}
	tuned := sample(sites, tuning, 1, len(sites))
	drawn := sample(sites, measured, 2, 100)
	if len(tuned) < 100 || len(drawn) != 100 {
		t.Fatalf("the halves have %d and %d mutants", len(tuned), len(drawn))
	}
	for _, s := range drawn {
		if slices.Contains(tuned, s) {
			t.Errorf("%s is in both halves", s)
		}
	}
}

func TestOnlyASurvivorWithAReasonIsExcused(t *testing.T) {
	results := []result{
		{site{id: "a"}, trial{outcome: found, failure: "panic"}},
		{site{id: "b"}, trial{outcome: unseen}},
		{site{id: "c"}, trial{outcome: stuck}},
	}
	got := summary(results, readHarmless("# c is a comment\na same value\nb same value\nc\n"))
	want := `a is listed as harmless, but fails: the list or the verdict is wrong
found 1 of 3, 1 of them by a panic
survivors: 1 unseen, 0 with no effect, 0 unreached, 1 stuck
without the 1 that are listed as harmless: found 1 of 2
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
