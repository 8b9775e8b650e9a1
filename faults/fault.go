// Package faults describes faults as data, injects them into a world, and mixes them at random.
//
// A fault's String is its step in a scenario file. Who, in a fault, is a machine's name,
// Here, or any name that the Injector's Resolve knows.
package faults

import (
	"fmt"
	"strings"
)

// A Fault is something that can be done to a world.
type Fault interface {
	Inject(*Injector)
	String() string
}

// Here names the machine at which a trigger fired.
const Here = "here"

// Word quotes text, if need be, so that it is one word of a step.
func Word(text string) string {
	special := func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"\\#&\x7f", r) }
	if text != "" && !strings.HasPrefix(text, "=>") && !strings.ContainsFunc(text, special) {
		return text
	}
	return quoted(text)
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// Custom is a fault that only the system under test understands, such as a change of leader.
type Custom struct{ Step fmt.Stringer }

func (f Custom) String() string { return f.Step.String() }

// Inject implements Fault.
func (f Custom) Inject(in *Injector) { in.Perform(f.Step) }
