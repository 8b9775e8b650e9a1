// Package txn is the vocabulary of TiKV's transaction layer: timestamps, locks, records,
// Regions, requests and errors. The logic is in the packages below it.
package txn

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Timestamp has milliseconds in its high bits and a counter in its low 18. Zero means unset.
type Timestamp uint64

// MaxTimestamp stands for "latest".
const MaxTimestamp Timestamp = math.MaxUint64

// LoadedAt is the commit timestamp of the data that a cluster starts with. No stale read goes further back.
const LoadedAt Timestamp = 2

const logicalBits = 18

// Millis is a physical time, or a lock's time to live, in milliseconds.
type Millis uint64

// ToMillis rounds d down.
func ToMillis(d time.Duration) Millis { return Millis(d.Milliseconds()) }

// Duration converts ms.
func (ms Millis) Duration() time.Duration { return time.Duration(ms) * time.Millisecond }

// Timestamp returns the first timestamp of that millisecond.
func (ms Millis) Timestamp() Timestamp { return Timestamp(ms << logicalBits) }

// Physical returns the milliseconds of ts.
func (ts Timestamp) Physical() Millis { return Millis(ts >> logicalBits) }

// String writes ts as MS:N, as a plain integer within the first millisecond, or as "max".
func (ts Timestamp) String() string {
	switch {
	case ts == MaxTimestamp:
		return "max"
	case ts.Physical() == 0:
		return strconv.FormatUint(uint64(ts), 10)
	}
	text := strconv.AppendUint(make([]byte, 0, 32), uint64(ts.Physical()), 10)
	return string(strconv.AppendUint(append(text, ':'), uint64(ts&(1<<logicalBits-1)), 10))
}

// ParseTimestamp reads an integer, MS:N or "max".
func ParseTimestamp(text string) (Timestamp, error) {
	if strings.EqualFold(text, "max") {
		return MaxTimestamp, nil
	}
	if whole, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Timestamp(whole), nil
	}
	physical, logical, _ := strings.Cut(text, ":")
	millis, physicalErr := strconv.ParseUint(physical, 10, 64-logicalBits)
	counter, logicalErr := strconv.ParseUint(logical, 10, logicalBits)
	if physicalErr != nil || logicalErr != nil {
		return 0, fmt.Errorf("%q is not a timestamp: write an integer, MS:N or max", text)
	}
	return Millis(millis).Timestamp() + Timestamp(counter), nil
}
