package registers

import (
	"fmt"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/snapshot"
)

// A namer gives each key a name of its own, and each write one that no other write to its key has.
type namer interface {
	// Earlier counts the keys that have been named so far.
	ofKey(key string, earlier int) history.Value
	// Earlier counts the earlier writes to its key that left the same value.
	ofWrite(w *write, earlier int) history.Value
}

type numbers struct{}

func (numbers) ofKey(_ string, earlier int) history.Value { return history.Int(int64(earlier)) }

func (numbers) ofWrite(w *write, _ int) history.Value { return history.Int(int64(w.number)) }

// writeNames remembers names, since many keys take the same values, and a name is slow to make.
type writeNames map[repeatedValue]history.Value

// A repeatedValue is a value, and how many earlier writes to its key left it too.
type repeatedValue struct {
	snapshot.Value
	earlier int
}

func (writeNames) ofKey(key string, _ int) history.Value { return history.String(key) }

func (names writeNames) ofWrite(w *write, earlier int) history.Value {
	value := w.value
	name, known := names[repeatedValue{value, earlier}]
	switch {
	case known:
		return name
	case !value.Present:
		name = history.Literal(fmt.Sprintf(":deleted-%d", earlier))
	case earlier > 0:
		name = history.Literal(fmt.Sprintf("{:value %s :write %d}", history.String(value.Data), earlier+1))
	default:
		name = history.String(value.Data)
	}
	names[repeatedValue{value, earlier}] = name
	return name
}
