package defect

import (
	"maps"
	"strings"
	"testing"
)

func TestEachDefectHasItsOwnRow(t *testing.T) {
	for i, e := range Catalogue() {
		if e.Defect != Defect(i) || e.Defect.String() != e.Name {
			t.Errorf("row %d is for defect %d, %s", i, e.Defect, e.Name)
		}
		if d, ok := Lookup(strings.ToUpper(e.Name)); !ok || d != e.Defect {
			t.Errorf("looking up %s gives %s, %t", e.Name, d, ok)
		}
	}
	if d, ok := Lookup("latches"); ok {
		t.Errorf("part of a name finds %s", d)
	}
}

func TestUpstreamBugsHaveAReferenceAndAnOrigin(t *testing.T) {
	got := map[Origin]int{}
	for _, e := range Catalogue() {
		if (e.Upstream == "") != (e.Origin == "") {
			t.Errorf("%s has the reference %q and the origin %q", e.Name, e.Upstream, e.Origin)
		}
		got[e.Origin]++
	}
	if want := (map[Origin]int{Main: 25, PreDefault: 9, Review: 1, Open: 17, "": 13}); !maps.Equal(got, want) {
		t.Errorf("got %v, but docs/defects.md says %v: bring that page and this test up to date", got, want)
	}
}
