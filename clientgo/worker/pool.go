package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/txnsim/txnsim/harness"
)

// A Pool has a worker for each run that is under way, and keeps it for the next.
type Pool struct {
	// Echo, if it is set before the first run, gets what the workers print.
	Echo io.Writer

	name string
	args []string

	mu   sync.Mutex
	idle []*process
}

// NewPool returns a pool whose workers are this program with those arguments. Started so, the program must find that
// Name returns the pool's name, and call Serve.
func NewPool(name string, args ...string) *Pool { return &Pool{name: name, args: args} }

// Run runs a plan in a worker. Of the options, it passes on only Allow, History and MaxEvents.
// If a panic ends the worker during the run, the error is a *Crash.
func (p *Pool) Run(ctx context.Context, plan *harness.Plan, options harness.Options) (*harness.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w, err := p.take()
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker process: %w", err)
	}
	keepAlive := context.AfterFunc(ctx, w.kill)
	o, err := w.exchange(newJob(plan, options))
	if !keepAlive() {
		w.stop()
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, w.explain(err)
	}
	if o.Spent {
		w.stop()
		return o.unpack()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	return o.unpack()
}

// Close ends the workers. No run may be under way. A program that is about to exit need not call it.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, w := range p.idle {
		w.stop()
	}
	p.idle = nil
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	if last < 0 {
		return p.start()
	}
	w := p.idle[last]
	p.idle = p.idle[:last]
	return w, nil
}

// A process is one worker.
type process struct {
	cmd      *exec.Cmd
	jobs     *gob.Encoder
	output   *bufio.Reader
	outcomes *gob.Decoder // nil until the worker is ready
	stderr   tail
}

func (p *Pool) start() (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &process{cmd: exec.Command(program, p.args...)}
	w.cmd.Env = append(os.Environ(), nameVariable+"="+p.name, "GOMAXPROCS=1", "GOTRACEBACK=single")
	w.cmd.Stderr = &w.stderr
	if p.Echo != nil {
		w.cmd.Stderr = io.MultiWriter(&w.stderr, p.Echo)
	}
	in, err := w.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := w.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	w.jobs, w.output = gob.NewEncoder(in), bufio.NewReader(out)
	return w, w.cmd.Start()
}

func (w *process) exchange(j job) (o outcome, err error) {
	for w.outcomes == nil {
		line, err := w.output.ReadString('\n')
		if err != nil {
			return o, err
		}
		if strings.HasSuffix(line, readyLine) {
			w.outcomes = gob.NewDecoder(w.output)
		}
	}
	if err := w.jobs.Encode(j); err != nil {
		return o, err
	}
	err = w.outcomes.Decode(&o)
	return o, err
}

func (w *process) kill() { _ = w.cmd.Process.Kill() } // it fails only if the worker has already ended

func (w *process) stop() {
	w.kill()
	_ = w.cmd.Wait() // it was killed
}

// explain ends a worker whose exchange has failed, and says why it did.
func (w *process) explain(cause error) error {
	if !errors.Is(cause, io.EOF) {
		w.kill()
	}
	_ = w.cmd.Wait() // ProcessState says how it ended.
	if w.outcomes == nil {
		return fmt.Errorf("a worker process ended before it was ready: %s\n%s", w.cmd.ProcessState, w.stderr)
	}
	if crash := findCrash(string(w.stderr)); crash != nil {
		return crash
	}
	return fmt.Errorf("a worker process ended during a run: %s (%w)\n%s", w.cmd.ProcessState, cause, w.stderr)
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	const kept = 64 << 10
	*t = append(*t, text...)
	if len(*t) > 2*kept {
		*t = append((*t)[:0], (*t)[len(*t)-kept:]...)
	}
	return len(text), nil
}
