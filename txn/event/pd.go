package event

import (
	"fmt"

	"github.com/txnsim/txnsim/txn"
)

// PDElected is emitted when a placement driver has taken the leader key.
type PDElected struct {
	Driver string
	// Ceiling is the end of the last leader's window, from which its own timestamps start.
	Ceiling txn.Timestamp
	First   bool
}

func (e PDElected) String() string { return e.Driver + " leads the placement drivers" }

// A Resignation is why a placement driver stops leading.
type Resignation string

// The reasons.
const (
	LeaseExpired Resignation = "its lease has run out"
	Deposed      Resignation = "it no longer leads the drivers' log"
	Resigned     Resignation = "it hands over to another"
)

// PDSteppedDown is emitted when a placement driver stops leading, other than by a crash.
type PDSteppedDown struct {
	Driver string
	Why    Resignation
}

func (e PDSteppedDown) String() string { return fmt.Sprintf("%s steps down: %s", e.Driver, e.Why) }

// WindowSaved is emitted, only for a trace, when the leader of the placement drivers has committed a new ceiling.
type WindowSaved struct {
	Driver  string
	Ceiling txn.Timestamp
}

func (e WindowSaved) String() string {
	return fmt.Sprintf("%s may issue timestamps below %s", e.Driver, e.Ceiling)
}
