package jepsen

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/internal/spelling"
)

// Read reads a history in EDN, in JSON, or in the columns of Jepsen's history.txt, and recognises its
// workload. The text is UTF-8 or, after a byte-order mark, UTF-16. The order of the file is the order
// of real time. If the text is at fault, the error is a [*history.Error].
func Read(in io.Reader) (history.History, error) {
	text, err := readText(in, MaxSize)
	if err != nil {
		return history.History{}, err
	}
	recognised, err := recognise(text)
	if err != nil {
		return history.History{}, err
	}
	r := &reader{
		steps:    stepReader{shape: recognised, lists: map[history.Value][]history.Value{}},
		open:     map[int]invocation{},
		returned: map[int]int64{},
		named:    map[string]int{},
	}
	if err := eachRecord(text, r.add); err != nil {
		return history.History{}, err
	}
	if r.records == 0 {
		return history.History{}, &history.Error{Cause: "the history is empty"}
	}
	if err := r.steps.register.refusal(); err != nil {
		return history.History{}, err
	}
	r.makeIndexesUnique()
	h := history.History{Workload: recognised.workload, Ops: r.ops}
	if r.inColumns && h.Workload == history.Counter {
		// A counter's model depends on :final?, which history.txt leaves out.
		h = h.WithFinalReads()
	}
	return h, nil
}

// A reader pairs invocations with completions.
type reader struct {
	ops   []history.Op
	steps stepReader
	// records counts those read so far.
	records int
	// inColumns is set if they are rows of history.txt.
	inColumns bool
	// open holds each process's operation in flight, and returned the event of its last completion.
	open     map[int]invocation
	returned map[int]int64
	// named numbers the processes that are not integers, downwards from NoProcess.
	named map[string]int
	// lineWithKey and lineWithoutKey are the latest operations that had a :key and had none, or 0.
	lineWithKey, lineWithoutKey int
}

// An invocation is an operation that awaits its completion.
type invocation struct {
	request
	// op is its position in reader.ops.
	op int
}

// eventsPerRecord leaves an event free before each record, for a call that the file leaves out.
const eventsPerRecord = 2

// event returns the event number of the current record.
func (r *reader) event() int64 { return eventsPerRecord * int64(r.records) }

func (r *reader) add(rec *record) error {
	r.records++
	r.inColumns = rec.inColumns
	if rec.fromNemesis() {
		return nil
	}
	var err error
	switch kind := rec.kind.name(); kind {
	case "invoke":
		err = r.invoke(rec)
	case "ok":
		err = r.complete(rec, history.OK)
	case "fail":
		err = r.complete(rec, history.Fail)
	case "info":
		err = r.complete(rec, history.Info)
	case "":
		err = missingField(":type")
	default:
		err = spelling.Unknown(":type", kind, []string{"invoke", "ok", "fail", "info"})
	}
	if err == nil {
		return nil
	}
	if _, isLocated := errors.AsType[*history.Error](err); isLocated {
		return err
	}
	return errorAt(rec.line, "%v", err)
}

// invoke adds an operation of unknown outcome, which it stays unless a completion follows.
func (r *reader) invoke(rec *record) error {
	process := r.process(rec)
	if earlier, busy := r.open[process]; busy && process == history.NoProcess {
		return fmt.Errorf("this operation overlaps the one on line %d, and neither has a :process to match its completion by",
			r.ops[earlier.op].Line)
	}
	req, steps, err := r.readOperation(rec, false)
	if err != nil {
		return err
	}
	if err := r.checkKey(rec); err != nil {
		return err
	}
	r.open[process] = invocation{req, len(r.ops)}
	r.addOp(history.Op{Process: process, Call: r.event(), Steps: steps}, rec)
	return nil
}

func (r *reader) addOp(op history.Op, rec *record) {
	r.update(&op, rec)
	if len(r.ops) == cap(r.ops) {
		// Append grows a large slice by a quarter, which would leave four times its size as garbage.
		r.ops = slices.Grow(r.ops, len(r.ops))
	}
	r.ops = append(r.ops, op)
}

// update notes rec as the latest record of op.
func (r *reader) update(op *history.Op, rec *record) {
	op.Return = r.event()
	op.Line = rec.line
	op.Final = op.Final || rec.isFinal.name() == "true"
	op.Index = r.records - 1
	if rec.index.is(atomForm) {
		if index, err := strconv.Atoi(rec.index[0].text); err == nil {
			op.Index = index
		}
	}
}

// readOperation reads the first record of an operation.
func (r *reader) readOperation(rec *record, answered bool) (request, []history.Step, error) {
	key, err := rec.key.value()
	if err != nil {
		return request{}, nil, err
	}
	req := request{rec.f.name(), key}
	steps, err := r.steps.read(nil, req, rec.value, answered)
	return req, steps, err
}

// checkKey refuses a key-value history that leaves out keys, unless it has only one and never names it.
func (r *reader) checkKey(rec *record) error {
	switch {
	case r.steps.workload != history.KeyValue:
		return nil
	case rec.inColumns:
		return errors.New("history.txt leaves out the :key of a kv operation; check history.edn instead")
	case rec.key == nil:
		r.lineWithoutKey = rec.line
	default:
		r.lineWithKey = rec.line
	}
	if r.lineWithKey > 0 && r.lineWithoutKey > 0 {
		return errorAt(r.lineWithoutKey, "the operation has no :key, though the one on line %d has", r.lineWithKey)
	}
	return nil
}

func (r *reader) complete(rec *record, outcome history.Outcome) error {
	process := r.process(rec)
	call, invoked := r.open[process]
	if !invoked {
		return r.completeUninvoked(rec, process, outcome)
	}
	delete(r.open, process)
	r.noteReturn(process)
	op := &r.ops[call.op]
	op.Outcome = outcome
	r.update(op, rec)
	if outcome != history.OK {
		return nil
	}
	return r.answer(op, call.request, rec)
}

func (r *reader) noteReturn(process int) {
	if process != history.NoProcess {
		r.returned[process] = r.event()
	}
}

// completeUninvoked adds an operation of which the file has only the completion.
func (r *reader) completeUninvoked(rec *record, process int, outcome history.Outcome) error {
	_, steps, err := r.readOperation(rec, outcome == history.OK)
	if err != nil && outcome != history.OK {
		return nil // The value of a :fail or an :info may be anything.
	}
	if err != nil {
		return err
	}
	if outcome == history.OK {
		if err := cmp.Or(r.checkKey(rec), r.checkProcess(rec)); err != nil {
			return err
		}
	}
	// All that is known of the call is that its process had finished the one before.
	call := r.returned[process] + 1
	if rec.isFinal.name() == "true" && (r.steps.workload == history.Counter || r.steps.workload == history.Set) {
		// A test makes its final reads once all else has ended.
		call = r.event() - 1
	}
	r.addOp(history.Op{Process: process, Outcome: outcome, Call: call, Steps: steps}, rec)
	r.noteReturn(process)
	return nil
}

// checkProcess refuses an :ok with no invocation, if a missing :process may be what keeps the two apart.
func (r *reader) checkProcess(rec *record) error {
	if call, isOpen := r.open[history.NoProcess]; isOpen {
		return errorAt(r.ops[call.op].Line, "the operation has no :process, so line %d may or may not complete it", rec.line)
	}
	if rec.process == nil && len(r.open) > 0 {
		return errors.New("the operation has no :process to match its invocation by")
	}
	return nil
}

// answer replaces what an operation asked for with what its :ok says that it did.
func (r *reader) answer(op *history.Op, invoked request, rec *record) error {
	req := invoked
	if rec.f != nil {
		req.f = rec.f.name()
	}
	if !r.steps.transactional() && req.f != invoked.f {
		return fmt.Errorf("this completes a %.30q, but its process had invoked a %.30q", req.f, invoked.f)
	}
	// A lone write has no result, so its completion need not repeat it. An increment may give the new value.
	isLoneWrite := !r.steps.transactional() && len(op.Steps) == 1 && !op.Steps[0].IsRead()
	if isLoneWrite && !reportsIncrement(op.Steps[0], rec.value) {
		return nil
	}
	var err error
	if rec.key != nil {
		req.key, err = rec.key.value()
		if err != nil {
			return err
		}
	}
	asked := len(op.Steps)
	op.Steps, err = r.steps.read(op.Steps[:0], req, rec.value, true)
	if err == nil && r.steps.transactional() && len(op.Steps) < asked {
		return fmt.Errorf("the transaction completes with %s, but was invoked with %d", spelling.Count(len(op.Steps), "step"), asked)
	}
	return err
}

func reportsIncrement(invoked history.Step, result datum) bool {
	return invoked.Verb == history.Increments && result.is(mapForm) && result.size() > 0
}

func (r *reader) process(rec *record) int {
	if rec.process.isNil() {
		return history.NoProcess
	}
	name := rec.process[0].text
	if rec.process.is(tagForm) {
		name += rec.process[1].text
	}
	if n, err := strconv.Atoi(name); err == nil && n >= 0 {
		return n
	}
	if _, known := r.named[name]; !known {
		r.named[name] = history.NoProcess - 1 - len(r.named)
	}
	return r.named[name]
}

// makeIndexesUnique gives each operation a name of its own. If an :index repeats, as it does in a file
// whose processes each number their own records, positions in the file replace them all.
func (r *reader) makeIndexesUnique() {
	indexes := make([]int, len(r.ops))
	for i := range r.ops {
		indexes[i] = r.ops[i].Index
	}
	slices.Sort(indexes)
	if len(slices.Compact(indexes)) == len(r.ops) {
		return
	}
	for i := range r.ops {
		r.ops[i].Index = int(r.ops[i].Return/eventsPerRecord) - 1
	}
}
