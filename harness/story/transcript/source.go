package transcript

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"

	"github.com/txnsim/txnsim/sim"
)

// callers is the top of a call stack. It reaches from a narrator, through the trace and a few helpers, to the code that emitted an event.
// It is no deeper, because each frame adds to the cost of every probe.
type callers [13]uintptr

type sourceLog struct {
	sources map[callers]string
	// emitter is the source of one event, which has that count.
	emitter string
	emitted int
}

var (
	simPackage = reflect.TypeFor[sim.Sim]().PkgPath()
	ownModule  = path.Dir(simPackage) + "/"
)

// Source returns a caller's file and line. For the zero Caller, it returns those of the code that hit the probe in hand,
// or emitted the event. The trace is called from there, so that is on the stack, though it is slow to find.
func (t *Transcript) Source(caller sim.Caller) string {
	if caller != 0 {
		return t.sourceIn(callers{uintptr(caller)}, 1, true)
	}
	if t.emitted == t.events {
		return t.emitter
	}
	t.emitted = t.events
	var stack callers
	depth := runtime.Callers(1, stack[:])
	t.emitter = t.sourceIn(stack, depth, false)
	return t.emitter
}

func (l *sourceLog) sourceIn(stack callers, depth int, reachedSim bool) string {
	source, known := l.sources[stack]
	if !known {
		copied := stack // Only the copy goes to the heap, and only the first time.
		source = emitterIn(runtime.CallersFrames(copied[:depth]), reachedSim)
		l.sources[stack] = source
	}
	return source
}

// emitterIn returns the first caller beyond package sim. It passes over helpers named hit or trace..., which only hand an event on.
func emitterIn(frames *runtime.Frames, reachedSim bool) string {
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
