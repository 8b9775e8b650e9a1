// Package corpus guides a search. It keeps the generated scenarios that did something new, and draws more like them.
//
// A corpus is a folder with one file for each such scenario, named by its content. Copying the files of
// several corpora into one folder merges them.
package corpus

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/sim"
)

const (
	extension = ".tape"
	// maxFileSize is far above the tape of the longest scenario.
	maxFileSize = 16 << 20
	// freshPercent of the runs owe nothing to the corpus, so that it cannot narrow the search.
	freshPercent = 25
	// leastParents is how many runs must have passed before any is varied.
	leastParents = 20
	// crossedPercent of the varied runs have two parents. Crossing brings together rare things that each does alone.
	crossedPercent = 80
)

// A Corpus may be used by many goroutines.
type Corpus struct {
	dir string
	// salt stands for the files that were there at the start. A resumed search then draws other scenarios from the same seeds.
	salt string

	mutex sync.Mutex
	// unrun has the stored tapes that this search has not run yet. What they do may have changed with the build.
	unrun   []Tape
	tallies map[signal]*tally
	parents population
	stored  map[string]bool
}

// Open reads the corpus in a folder, which it creates if there is none.
func Open(dir string) (*Corpus, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c := &Corpus{dir: dir, tallies: map[signal]*tally{}, stored: map[string]bool{}}
	names := sha256.New()
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		tape, err := readTape(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		c.unrun = append(c.unrun, tape)
		c.stored[entry.Name()] = true
		names.Write([]byte(entry.Name()))
	}
	c.salt = fmt.Sprintf("%x", names.Sum(nil))
	return c, nil
}

func readTape(path string) (tape Tape, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, fmt.Errorf("%s is not a file of a corpus; move it away", path)
	}
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 { // Another search may be writing it.
		return nil, err
	}
	if err := json.Unmarshal(text, &tape); err != nil {
		return nil, fmt.Errorf("%s is not a file of a corpus; move it away: %w", path, err)
	}
	return tape, nil
}

// Dir returns the corpus's folder.
func (c *Corpus) Dir() string { return c.dir }

// Size returns how many scenarios the folder has.
func (c *Corpus) Size() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return len(c.stored)
}

// Next returns the choices from which to draw the scenario of the run under that seed.
func (c *Corpus) Next(seed sim.Seed) *Player {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	p := &Player{random: seed.Stream("corpus " + c.salt), played: Tape{}}
	switch {
	case len(c.unrun) > 0 && sim.Chance(p.random, 50):
		i := p.random.IntN(len(c.unrun))
		p.tape = c.unrun[i]
		c.unrun[i] = c.unrun[len(c.unrun)-1]
		c.unrun = c.unrun[:len(c.unrun)-1]
	case len(c.parents) >= leastParents && !sim.Chance(p.random, freshPercent):
		p.tape = c.parents.pick(p.random)
		if sim.Chance(p.random, crossedPercent) {
			p.tape = p.tape.crossed(c.parents.pick(p.random), p.random)
		}
		// With few new answers a scenario keeps most of its steps, and with many only its kind of cluster and of clients.
		p.redrawnPerMille = sim.Pick(p.random, 2, 15, 50, 100)
	}
	return p
}

// Add learns from a run that passed, and stores its tape if it did something new.
func (c *Corpus) Add(tape Tape, did *Signals, result *harness.Result) error {
	did.addProbes(result.Probes)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	isNew := false
	p := &parent{tape: tape, events: result.Events}
	for _, one := range did.list {
		t := c.tallies[one]
		if t == nil {
			isNew = true
			t = &tally{weight: weights[one.kind]}
			c.tallies[one] = t
		}
		t.runs++
		p.signals = append(p.signals, t)
	}
	c.parents.add(p)
	if !isNew {
		return nil
	}
	return c.store(tape)
}

func (c *Corpus) store(tape Tape) error {
	text, err := json.Marshal(tape)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(text)
	name := fmt.Sprintf("%x", sum[:8])
	if c.stored[name+extension] {
		return nil
	}
	c.stored[name+extension] = true
	_, err = output.SaveNew(c.dir, name, extension, text)
	return err
}
