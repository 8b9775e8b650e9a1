package transcript

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/txnsim/txnsim/sim"
)

// A probe is one that was passed, with its file and line.
type probe struct {
	sim.Reached
	source string
}

func (t *Transcript) probeReached(e sim.Reached) *Note {
	name := e.Point.String()
	t.AddRow(sim.Digest(0).WithText(name).WithText(e.At))
	source := t.Source(e.Caller)
	if t.Purpose == ForPage {
		t.keep(probe{e, source})
	}
	note := t.Say(Cluster, Notable, name, e.At)
	note.Source = source
	if !t.IsClient(e.At) {
		note.Text = "on " + e.At + ", " + e.Point.Summary()
		return note
	}
	note.Kind = Work
	return t.Assign(note, e.At).Word("on %s's side, %s", t.Actor(e.At), e.Point.Summary())
}

// forgetProbe frees the note of a probe, if the narrator has dropped it at once. That is so for most, which other notes imply.
func (t *Transcript) forgetProbe(note *Note) {
	last := len(t.Notes) - 1
	if t.begun && note.Text == "" && t.Notes[last] == note && note.Row == t.rows.len-1 {
		t.Notes = t.Notes[:last]
		t.rows.len--
	}
}

// callers is the top of a call stack. It is deep enough to reach from a narrator, through the trace, to the code that emitted an event.
type callers [20]uintptr

var (
	simPackage = reflect.TypeFor[sim.Sim]().PkgPath()
	ownModule  = path.Dir(simPackage) + "/"
)

// Source returns a caller's file and line. For the zero Caller, it returns those of the code that hit the probe in hand,
// or emitted the event. The trace is called from there, so that is on the stack, though it is slow to find.
func (t *Transcript) Source(caller sim.Caller) string {
	var stack callers
	stack[0] = uintptr(caller)
	depth := 1
	if caller == 0 {
		depth = runtime.Callers(0, stack[:])
	}
	source, known := t.sources[stack]
	if !known {
		copied := stack // Only the copy goes to the heap, and only the first time.
		source = emitter(runtime.CallersFrames(copied[:depth]), caller != 0)
		t.sources[stack] = source
	}
	return source
}

// emitter returns the first caller beyond package sim. It passes over helpers named hit or trace..., which only hand an event on.
func emitter(frames *runtime.Frames, reachedSim bool) string {
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		inSim := strings.HasPrefix(frame.Function, simPackage+".")
		name := strings.ToLower(path.Ext(frame.Function))
		if reachedSim && !inSim && name != ".hit" && !strings.HasPrefix(name, ".trace") {
			return sourceOf(frame)
		}
		reachedSim = reachedSim || inSim
	}
	return ""
}

// sourceOf names a file by its package, so that a story does not depend on where its program was built.
func sourceOf(frame runtime.Frame) string {
	parent, function := path.Split(frame.Function)
	name, _, _ := strings.Cut(function, ".")
	folder := strings.TrimPrefix(parent+strings.TrimSuffix(name, "_test"), ownModule)
	return fmt.Sprintf("%s/%s:%d", folder, path.Base(frame.File), frame.Line)
}
