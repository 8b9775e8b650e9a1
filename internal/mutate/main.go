// Mutate measures the fuzzer on bugs that nobody chose. It mutates the protocol's code by machine, and counts the
// mutants that generated scenarios find. docs/mutants.md has the method.
//
//	go run ./internal/mutate -half tuning -budget 10s
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/txnsim/txnsim/internal/mutate/mutant"
)

var (
	half   = flag.String("half", tuning, "draw from the tuning or the measured half")
	count  = flag.Int("count", 100, "draw this many mutants")
	seed   = flag.Uint64("seed", 1, "the seed of the draw")
	only   = flag.String("only", "", "search only for these of the drawn mutants, as `ID,ID`")
	budget = flag.Duration("budget", time.Minute, "the CPU time for each mutant")
	jobs   = flag.Int("jobs", runtime.GOMAXPROCS(0), "search for this many mutants at once")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := measure(); err != nil {
		log.Fatal(err)
	}
}

func measure() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case *half != tuning && *half != measured:
		return errors.New("-half must be tuning or measured")
	case *count < 1 || *count > mutant.Most:
		return fmt.Errorf("-count must be from 1 to %d", mutant.Most)
	case *budget <= 0 || *jobs < 1:
		return errors.New("-budget and -jobs must be above zero")
	}
	sites, err := allSites()
	if err != nil {
		return err
	}
	drawn := sample(sites, *half, *seed, *count)
	wanted, err := choose(drawn, *only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	program, err := build(drawn, "./internal/mutate/runner", scratch)
	if err != nil {
		return err
	}
	baseline, err := runBaseline(program, budget.Seconds())
	if err != nil {
		return err
	}
	fmt.Printf("%d of %d mutants, from the %s half; %s is seeds 1-%d\n", len(wanted), len(sites), *half, *budget, len(baseline))
	results := make([]result, len(wanted))
	var searches errgroup.Group
	searches.SetLimit(*jobs)
	for i, s := range wanted {
		searches.Go(func() error {
			t, err := search(program, slices.Index(drawn, s)+1, baseline, budget.Seconds())
			if err != nil {
				return err
			}
			results[i] = result{s, t}
			fmt.Println(s.id, t, s)
			return nil
		})
	}
	if err := searches.Wait(); err != nil {
		return err
	}
	fmt.Print(summary(results, readHarmless(harmlessList)))
	return nil
}

// choose returns the sites that a list of IDs names, or all of them if it is empty.
func choose(drawn []site, ids string) (chosen []site, err error) {
	if ids == "" {
		return drawn, nil
	}
	for id := range strings.SplitSeq(ids, ",") {
		i := slices.IndexFunc(drawn, func(s site) bool { return s.id == id })
		if i < 0 {
			return nil, fmt.Errorf("mutant %q is not among those drawn", id)
		}
		chosen = append(chosen, drawn[i])
	}
	return chosen, nil
}
