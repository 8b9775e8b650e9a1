// Package worker runs plans in other processes of the same program.
//
// client-go keeps its settings and its random source in global variables, so a process can run only one seed at a time.
// And a panic in one of its goroutines ends the process. Workers let seeds run side by side, and turn such a panic into
// the failure of one seed. A worker talks to its parent through its standard input and output.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/internal/heap"
	"github.com/txnsim/txnsim/sim"
)

const (
	// nameVariable is set in a worker's environment, to the name of its pool.
	nameVariable = "TXNSIM_WORKER"
	// readyLine ends whatever the program printed before it became a worker.
	readyLine = "txnsim: the worker is ready\n"
)

// A job is a plan and the options of its run.
type job struct {
	Name, Text string
	// Sources has one for each step.
	Sources   []source
	Allow     []string
	History   bool
	MaxEvents uint64
}

// A source is what a step knows of the file that it came from. The plan's text leaves that out.
type source struct {
	Line  int
	Doubt string
}

// An outcome is what came of a job.
type outcome struct {
	Result      *harness.Result
	Error       string
	PassedLimit bool // the error is sim.ErrLimit
	Spent       bool
}

// A RunFunc runs a plan in this process. Spent says that the process is not fit to run another.
type RunFunc func(context.Context, *harness.Plan, harness.Options) (result *harness.Result, spent bool, err error)

// Name returns the name of the pool that started this process, or "" if it is no worker.
func Name() string { return os.Getenv(nameVariable) }

// Serve runs the jobs that this process is sent, and exits when its parent closes the pool or ends.
func Serve(system harness.System, run RunFunc) {
	signal.Ignore(os.Interrupt) // a terminal interrupts the parent too, which decides what to stop
	runtime.GOMAXPROCS(1)
	heap.Pace()
	out := os.Stdout
	os.Stdout = os.Stderr // what an application prints must not get among the outcomes
	jobs := make(chan job)
	go readJobs(jobs)
	encoder := gob.NewEncoder(out)
	_, err := out.WriteString(readyLine)
	for err == nil {
		err = encoder.Encode((<-jobs).run(system, run))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// readJobs keeps reading during a run, so that even a worker that is stuck ends with its parent.
func readJobs(jobs chan<- job) {
	decoder := gob.NewDecoder(os.Stdin)
	for {
		var j job
		if decoder.Decode(&j) != nil {
			os.Exit(1)
		}
		jobs <- j
	}
}

func newJob(plan *harness.Plan, options harness.Options) job {
	j := job{Name: plan.Name, Text: plan.String(), Allow: options.Allow, History: options.History, MaxEvents: options.MaxEvents}
	for _, step := range plan.Steps {
		j.Sources = append(j.Sources, source{Line: step.Line, Doubt: step.Doubt})
	}
	return j
}

func (j job) run(system harness.System, run RunFunc) outcome {
	plan, err := harness.Parse(system, j.Name, strings.NewReader(j.Text))
	if err != nil {
		return outcome{Error: err.Error()}
	}
	for i, from := range j.Sources {
		plan.Steps[i].Doubt = from.Doubt
		plan.Steps[i] = plan.Steps[i].Rewrite(func(step harness.Step) harness.Step {
			step.Line = from.Line
			return step
		})
	}
	result, spent, err := run(context.Background(), plan, harness.Options{Allow: j.Allow, History: j.History, MaxEvents: j.MaxEvents})
	if err != nil {
		return outcome{Error: err.Error(), PassedLimit: errors.Is(err, sim.ErrLimit), Spent: spent}
	}
	return outcome{Result: result, Spent: spent}
}

func (o outcome) unpack() (*harness.Result, error) {
	switch {
	case o.PassedLimit:
		return nil, sim.ErrLimit
	case o.Result == nil:
		return nil, errors.New(o.Error)
	case o.Result.Violations == nil:
		o.Result.Violations = []harness.Violation{} // gob drops an empty list, which JSON must still show
	}
	return o.Result, nil
}
