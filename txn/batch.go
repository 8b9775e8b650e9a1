package txn

import (
	"fmt"
	"slices"
)

// A ModifyKind is one way to change a column family.
type ModifyKind uint8

// The kinds of change, with the fields of Modify that each uses.
const (
	PutLock     ModifyKind = iota // Lock
	DeleteLock                    // Write.Start, the owner of the lock
	PutWrite                      // Write
	DeleteWrite                   // Write.TS, if the record there has Write.Type
	// FlagWrite sets Overlapped on the record at Write.TS, if GC has not dropped it. It does the work of TiKV's GC fence.
	FlagWrite
	PutValue    // Write.Start, Write.Value
	DeleteValue // Write.Start
	// DropVersions deletes every record at or below Write.TS, with its value.
	DropVersions
)

// A Modify is one change to one key.
type Modify struct {
	Kind  ModifyKind
	Key   Key
	Lock  *Lock
	Write Write
}

// ChangesLock reports whether m touches the lock CF.
func (m *Modify) ChangesLock() bool { return m.Kind == PutLock || m.Kind == DeleteLock }

func (m Modify) String() string {
	switch m.Kind {
	case PutLock:
		return fmt.Sprintf("lock CF %q = %s", m.Key, m.Lock)
	case DeleteLock:
		return fmt.Sprintf("lock CF %q deleted", m.Key)
	case PutWrite:
		return fmt.Sprintf("write CF %q = %s", m.Key, m.Write)
	case DeleteWrite:
		return fmt.Sprintf("write CF %q ts=%s deleted", m.Key, m.Write.TS)
	case FlagWrite:
		return fmt.Sprintf("write CF %q ts=%s flagged as a rollback", m.Key, m.Write.TS)
	case DropVersions:
		return fmt.Sprintf("write CF %q dropped up to ts=%s", m.Key, m.Write.TS)
	case PutValue:
		return fmt.Sprintf("default CF %q start=%s = %s", m.Key, m.Write.Start, Some(m.Write.Value))
	default:
		return fmt.Sprintf("default CF %q start=%s deleted", m.Key, m.Write.Start)
	}
}

// A Batch is the changes of one command: one atomic Raft entry.
type Batch struct {
	By       string // the client that caused it
	Cause    CommandName
	Modifies []Modify
	// SafePoint, if set, says that the batch drops versions which a read below it would need.
	SafePoint Timestamp
}

// Touches reports whether b changes key.
func (b *Batch) Touches(key string) bool {
	return slices.ContainsFunc(b.Modifies, func(m Modify) bool { return m.Key == Key(key) })
}

// CausedBy reports whether client sent b's command.
func (b *Batch) CausedBy(client string) bool { return b.By == client }

func (b *Batch) String() string { return fmt.Sprintf("%s %v", b.Cause, b.Modifies) }
