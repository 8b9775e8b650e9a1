package small_test

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/txnsim/txnsim/internal/small"
	"github.com/txnsim/txnsim/sim/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m, 200) }

func TestAMapAgreesWithGos(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got small.Map[int, int]
		want := map[int]int{}
		keys := rapid.SliceOfN(rapid.IntRange(0, 30), 1, 20)
		t.Repeat(map[string]func(*rapid.T){
			"edit": func(t *rapid.T) {
				for _, key := range keys.Draw(t, "keys") {
					*got.Edit(key) += key + 1
					want[key] += key + 1
				}
			},
			"delete": func(t *rapid.T) {
				for _, key := range keys.Draw(t, "keys") {
					got.Delete(key)
					delete(want, key)
				}
			},
			"delete multiples": func(t *rapid.T) {
				n := rapid.IntRange(1, 4).Draw(t, "of")
				got.DeleteFunc(func(_ int, value *int) bool { return *value%n == 0 })
				maps.DeleteFunc(want, func(_, value int) bool { return value%n == 0 })
			},
			"clear": func(*rapid.T) {
				got.Clear()
				clear(want)
			},
			"": func(t *rapid.T) {
				sameKeys := slices.Equal(slices.Sorted(got.Keys()), slices.Sorted(maps.Keys(want)))
				if !sameKeys || got.Len() != len(want) || !maps.Equal(maps.Collect(got.All()), want) {
					t.Fatalf("got %v, want %v", maps.Collect(got.All()), want)
				}
				for key := range 31 {
					if value, found := want[key]; got.Get(key) != value || (got.Find(key) != nil) != found {
						t.Fatalf("%d has %d, want %d", key, got.Get(key), value)
					}
				}
			},
		})
	})
}
