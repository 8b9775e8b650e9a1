package sample

import (
	"context"
	secure "crypto/rand"
	"maps"
	old "math/rand"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

type table map[string]int

func clocks(ctx context.Context) {
	_ = time.Now()                               // banned
	_ = time.Since(time.Time{})                  // banned
	time.Sleep(time.Second)                      // banned
	_ = time.NewTimer(time.Second)               // banned
	_, _ = context.WithTimeout(ctx, time.Second) // banned
	_ = time.Second.String()
}

func threads(c chan int) {
	go func() {}()       // banned
	go threads(c)        // banned
	c <- 1               // banned
	<-c                  // banned
	var _ sync.Mutex     // banned
	var _ sync.WaitGroup // banned
	var _ sync.Pool      // banned
	var _ atomic.Int64   // banned
	_ = sync.OnceValue(func() int { return 1 })
}

func chance() {
	_ = rand.IntN(2)        // banned
	_ = rand.Uint64()       // banned
	_ = rand.N(2)           // banned
	_ = old.Intn(2)         // banned
	_, _ = secure.Read(nil) // banned
	var stream *rand.Rand = rand.New(rand.NewPCG(1, 2))
	_ = stream.IntN(2)
}

func order(m map[string]int, named table, list []int) {
	for key, value := range m { // banned
		println(key, value)
	}
	for key := range named { // banned
		println(key)
	}
	for value := range maps.Values(m) { // banned
		println(value)
	}
	_ = slices.Collect(maps.Keys(m)) // banned
	for _, key := range slices.Sorted(maps.Keys(m)) {
		println(key)
	}
	for i := range list {
		println(i)
	}
}
