package sim

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// A Panic is a panic in simulated code.
type Panic struct {
	Message string
	Where   string // the function that panicked
}

func (p *Panic) Error() string { return fmt.Sprintf("%s (in %s)", p.Message, p.Where) }

// asPanic must be called by the deferred function that recovered value, while the stack still shows its source.
func asPanic(value any) *Panic {
	if p, ok := value.(*Panic); ok {
		return p
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	frame, more := frames.Next()
	for more && (strings.HasPrefix(frame.Function, "runtime.") || strings.Contains(frame.Function, "Panic")) {
		frame, more = frames.Next()
	}
	return &Panic{fmt.Sprint(value), fmt.Sprintf("%s, %s:%d", path.Base(frame.Function), path.Base(frame.File), frame.Line)}
}
