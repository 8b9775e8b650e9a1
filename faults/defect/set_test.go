package defect

import (
	"math"
	"testing"
)

func TestASetKeepsEveryPossibleDefectApart(t *testing.T) {
	for i := range math.MaxUint8 + 1 {
		for j := range math.MaxUint8 + 1 {
			a, b := Defect(i), Defect(j)
			same := i == j
			if SetOf(a).Has(b) != same || SetOf(a).Overlaps(SetOf(b)) != same {
				t.Fatalf("the set of defect %d is wrong about defect %d", i, j)
			}
			if SetOf(a, b).Without(SetOf(b)).Has(a) == same {
				t.Fatalf("taking defect %d away is wrong about defect %d", j, i)
			}
			if both := SetOf(a).Union(SetOf(b)); both != SetOf(a, b) || !both.HasAny(b) {
				t.Fatalf("the union of defects %d and %d is wrong", i, j)
			}
		}
	}
}
