package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"

	"github.com/txnsim/txnsim/internal/mutate/mutant"
)

// A runner is a process in which one mutant is on, or none.
type runner struct {
	process *exec.Cmd
	seeds   io.WriteCloser
	answers *json.Decoder
}

func startRunner(program string, number int) (*runner, error) {
	process := exec.Command(program)
	process.Env = append(os.Environ(), "GOMAXPROCS=1", fmt.Sprintf("%s=%d", mutant.Variable, number))
	seeds, inErr := process.StdinPipe()
	answers, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &runner{process, seeds, json.NewDecoder(answers)}, process.Start()
}

// run returns an error if the process has died.
func (r *runner) run(seed int) (run mutant.Run, err error) {
	if _, err := fmt.Fprintln(r.seeds, seed); err != nil {
		return run, err
	}
	err = r.answers.Decode(&run)
	return run, err
}

func (r *runner) stop() {
	_ = r.seeds.Close()
	_ = r.process.Wait() // One that died has already failed a run.
}

// runBaseline runs seeds from 1 on, with no mutant, until they have used the budget. Seed i+1 is at index i.
func runBaseline(program string, budgetSeconds float64) (baseline []mutant.Run, err error) {
	r, err := startRunner(program, 0)
	if err != nil {
		return nil, err
	}
	defer r.stop()
	for spent := 0.0; spent < budgetSeconds; {
		seed := len(baseline) + 1
		run, err := r.run(seed)
		if err != nil {
			return nil, fmt.Errorf("seed %d gives no answer with no mutant: %w", seed, err)
		}
		if run.Failure != "" {
			return nil, fmt.Errorf("seed %d fails with no mutant: %s", seed, run.Failure)
		}
		baseline = append(baseline, run)
		spent += run.CPUSeconds
	}
	return baseline, nil
}

// An outcome is what came of a search for one mutant. Only the first counts as found.
type outcome string

const (
	found     outcome = "found"
	stuck     outcome = "stuck"     // a run hung or killed the process, so the fuzzer reported nothing
	unseen    outcome = "unseen"    // it changed some run's digest, and no run failed
	noEffect  outcome = "no-effect" // it was reached, and changed no digest
	unreached outcome = "unreached"
)

// A trial is the search for one mutant.
type trial struct {
	outcome outcome
	// seed and failure are those of the last run.
	seed    int
	failure string
	// These count runs.
	reached, changed, inconclusive int
	cpuSeconds                     float64
}

// search tries the baseline's seeds until one fails or the budget is spent.
//
// Runs are deterministic, so a seed that did not reach the mutant in the baseline would pass again. It is not run,
// but its time is charged.
func search(program string, number int, baseline []mutant.Run, budgetSeconds float64) (t trial, err error) {
	r, err := startRunner(program, number)
	if err != nil {
		return t, err
	}
	defer r.stop()
	for t.seed < len(baseline) && t.cpuSeconds < budgetSeconds && t.failure == "" {
		clean := baseline[t.seed]
		t.seed++
		if !slices.Contains(clean.Reached, number) {
			t.cpuSeconds += clean.CPUSeconds
			continue
		}
		run, died := r.run(t.seed)
		if died != nil {
			t.outcome = stuck
			break
		}
		t.count(run, clean)
	}
	switch {
	case t.outcome == stuck:
	case t.failure != "":
		t.outcome = found
	case t.changed > 0:
		t.outcome = unseen
	case t.reached > 0:
		t.outcome = noEffect
	default:
		t.outcome = unreached
	}
	return t, nil
}

func (t *trial) count(run, clean mutant.Run) {
	t.reached++
	t.cpuSeconds += run.CPUSeconds
	t.failure = run.Failure
	if run.Digest != clean.Digest {
		t.changed++
	}
	if run.Inconclusive {
		t.inconclusive++
	}
}

func (t trial) String() string {
	switch t.outcome {
	case found:
		return fmt.Sprintf("found (%s, seed %d, %.1f s)", t.failure, t.seed, t.cpuSeconds)
	case stuck:
		return fmt.Sprintf("stuck (seed %d)", t.seed)
	default:
		return fmt.Sprintf("%s (of %d runs, %d reached, %d changed, %d inconclusive)", t.outcome, t.seed, t.reached, t.changed, t.inconclusive)
	}
}
