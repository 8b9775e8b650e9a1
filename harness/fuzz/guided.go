package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/corpus"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/sim"
)

// failedFolder, in a corpus, has the whole scenario of each run that did not pass.
const failedFolder = "failed"

// ErrCorpusWithScenario is the error of a campaign that has both.
var ErrCorpusWithScenario = errors.New("a corpus guides only generated scenarios: a file runs as it is written")

// guidance is the state of a search that a corpus guides. There, a seed alone does not say which scenario ran.
type guidance struct {
	corpus *corpus.Corpus

	mutex sync.Mutex
	// runs has those under way, and those that did not pass.
	runs map[sim.Seed]guidedRun
	err  error // the first failure to write
}

type guidedRun struct {
	tape corpus.Tape
	plan *harness.Plan
	file string
}

// begin draws the scenario of a seed, which At then returns.
func (g *guidance) begin(t Target, seed sim.Seed) {
	player := g.corpus.Next(seed)
	plan := harness.GenerateFrom(t.System, player, seed, t.GeneratorOptions())
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.runs[seed] = guidedRun{tape: player.Played(), plan: plan}
}

// corpusError returns the first failure to write to the corpus of a search.
func (r *Report) corpusError() error {
	g := r.Target.guidance
	if g == nil {
		return nil
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return output.CannotWrite(g.corpus.Dir(), g.err)
}

// runOf finds nothing if g is nil.
func (g *guidance) runOf(seed sim.Seed) (run guidedRun, found bool) {
	if g == nil {
		return run, false
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	run, found = g.runs[seed]
	return run, found
}

// end lets the corpus learn from a run that passed, and saves any other so that it can be replayed.
// One that failed is not varied further, or the search would keep finding the bug that it has.
func (g *guidance) end(t Target, done *trial, failed bool, did *corpus.Signals) {
	run, _ := g.runOf(done.Seed)
	passed := done.Verdict == checker.Pass && !failed
	var err error
	if passed {
		err = g.corpus.Add(run.tape, did, &done.Result)
	} else if !done.unfinished || done.took >= shortestStall {
		dir := filepath.Join(g.corpus.Dir(), failedFolder)
		run.file, err = output.SaveScenario(dir, fmt.Sprint("run-", done.Seed), []byte(whole(t.At(done.Seed)).String()))
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.err = cmp.Or(g.err, err)
	g.runs[done.Seed] = run
	if passed {
		delete(g.runs, done.Seed)
	}
}

// whole stamps a scenario that is saved as it ran.
func whole(s *harness.Plan) *harness.Plan {
	s.Comments = append([]string{fmt.Sprintf("Saved whole by txnsim %s.", harness.Version())}, s.Comments...)
	return s
}
