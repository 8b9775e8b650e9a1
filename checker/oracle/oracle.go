// Package oracle checks a timestamp oracle as it runs: each timestamp is unique, and above
// all that were returned before it was requested.
package oracle

import (
	"errors"
	"fmt"
	"slices"
)

// The errors that [Checker.Return] wraps.
var (
	ErrStale     = errors.New("timestamp went back")
	ErrDuplicate = errors.New("timestamp returned twice")
)

// A Floor is the highest timestamp that had been returned when a request was made.
type Floor uint64

// A Checker follows the requests to one oracle. The zero Checker is ready for use.
// It is not safe for concurrent use.
//
// A call takes amortized constant time, plus the number of later replies that overtook this one.
// The Checker keeps 16 bytes for each run of consecutive timestamps, and forgets those that no
// open request could repeat. A request that is never closed therefore costs memory, but hides nothing.
type Checker struct {
	highest uint64
	runs    []run // sorted, neither overlapping nor adjacent

	open int // requests
	// Once no request with a floor below mark is open, floors alone reject a repeat at or below it.
	mark          uint64
	openBelowMark int
}

// A run is the timestamps from first to last, all returned.
type run struct{ first, last uint64 }

// minRuns is how many runs gather before any are forgotten.
const minRuns = 1024

// Request opens a request, just before it is sent. Close it with one Return or Abandon.
func (c *Checker) Request() Floor {
	c.open++
	return Floor(c.highest)
}

// Abandon closes a request whose reply will never be used.
func (c *Checker) Abandon(floor Floor) {
	c.open--
	if uint64(floor) < c.mark {
		c.openBelowMark--
	}
}

// Return closes a request with its reply, and reports whether that breaks a rule.
// Zero is not a timestamp.
func (c *Checker) Return(floor Floor, ts uint64) error {
	c.Abandon(floor)
	if ts <= uint64(floor) {
		return fmt.Errorf("%w: %s is not above %s, which was returned before it was requested",
			ErrStale, format(ts), format(uint64(floor)))
	}
	if !c.add(ts) {
		return fmt.Errorf("%w: %s", ErrDuplicate, format(ts))
	}
	if ts > c.highest {
		c.highest = ts
		if c.openBelowMark <= 0 && len(c.runs) >= minRuns {
			c.runs = slices.DeleteFunc(c.runs, func(r run) bool { return r.last <= c.mark })
			c.mark, c.openBelowMark = ts, c.open // ts is new, so it is above every open floor
		}
	}
	return nil
}

// add records ts, and reports whether it was new.
func (c *Checker) add(ts uint64) bool {
	i := len(c.runs)
	for i > 0 && c.runs[i-1].first > ts {
		i--
	}
	if i > 0 && ts <= c.runs[i-1].last {
		return false
	}
	joinsBelow := i > 0 && c.runs[i-1].last+1 == ts
	joinsAbove := i < len(c.runs) && c.runs[i].first-1 == ts
	switch {
	case joinsBelow && joinsAbove:
		c.runs[i-1].last = c.runs[i].last
		c.runs = slices.Delete(c.runs, i, i+1)
	case joinsBelow:
		c.runs[i-1].last = ts
	case joinsAbove:
		c.runs[i].first = ts
	default:
		c.runs = slices.Insert(c.runs, i, run{ts, ts})
	}
	return true
}

// format prints a timestamp as milliseconds and a logical count.
func format(ts uint64) string {
	const logicalBits = 18
	return fmt.Sprintf("%d:%d", ts>>logicalBits, ts&(1<<logicalBits-1))
}
