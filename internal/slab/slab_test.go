package slab_test

import (
	"testing"

	"github.com/txnsim/txnsim/internal/slab"
)

func TestValuesAreZeroAndApart(t *testing.T) {
	var numbers slab.Of[int]
	var all []*int
	for n := range 100 {
		all = append(all, numbers.New())
		several := numbers.Make(n)
		if len(several) != n || cap(several) != n {
			t.Fatalf("Make(%d) has length %d and capacity %d", n, len(several), cap(several))
		}
		for i := range several {
			all = append(all, &several[i])
		}
	}
	for i, value := range all {
		if *value != 0 {
			t.Fatalf("value %d shares its memory with value %d", i, *value-1)
		}
		*value = i + 1
	}
}
