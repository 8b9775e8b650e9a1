package script

import (
	"fmt"
	"time"
)

// The limits of a scenario. Parse and Validate refuse one that passes any.
const (
	MaxStores   = 64
	MaxRegions  = 10_000     // at the start, plus one for each split step
	MaxClients  = 10_000     // of the script and its workloads together
	MaxTxns     = 10_000_000 // of all workloads together
	MaxKeys     = 1_000_000  // of the load, of one workload or of one step
	MaxSteps    = 2_000_000  // after the set-up
	MaxKeySize  = 8 << 10    // bytes
	MaxFileSize = 64 << 20   // bytes
	MaxNesting  = 8          // at, on and every, one inside another
	MaxSkew     = 10         // a workload's Zipf exponent
	MaxDuration = 1000 * time.Hour
	MinPeriod   = time.Millisecond // of every, and of random faults
)

// maxWords bounds the memory that one line takes. It leaves room for MaxKeys keys and their results.
const maxWords = 2*MaxKeys + 100

var errTooDeep = fmt.Errorf("armed steps nest at most %d deep", MaxNesting)
