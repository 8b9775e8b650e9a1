package jepsen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

// value interprets d. Equal data give equal values, however they were spelt.
func (d datum) value() (history.Value, error) {
	if d.isNil() {
		return history.Value{}, nil
	}
	switch d[0].kind {
	case atomForm:
		return d.atomValue()
	case stringForm:
		return d.stringValue()
	case tagForm:
		tagged, err := d[1:].value()
		return history.Literal(d[0].text + " " + tagged.String()), err
	case mapForm:
		entries, err := d.entries()
		parts := make([]string, len(entries))
		for i, e := range entries {
			parts[i] = e.key.String() + " " + e.value.String()
		}
		return history.Literal("{" + strings.Join(parts, ", ") + "}"), err
	case listForm, setForm:
	}
	parts := make([]string, d.size())
	for i, item := range d.items() {
		value, err := item.value()
		if err != nil {
			return history.Value{}, err
		}
		parts[i] = value.String()
	}
	if d.is(setForm) {
		slices.Sort(parts)
		return history.Literal("#{" + strings.Join(parts, " ") + "}"), nil
	}
	return history.Literal("[" + strings.Join(parts, " ") + "]"), nil
}

func (d datum) atomValue() (history.Value, error) {
	text := d[0].text
	unsigned := text
	if text[0] == '-' || text[0] == '+' {
		unsigned = text[1:]
	}
	switch {
	case unsigned != "" && '0' <= unsigned[0] && unsigned[0] <= '9':
		return history.ParseNumber(text)
	case d[0].json && text != "true" && text != "false":
		return history.Value{}, fmt.Errorf("cannot read %v: it is not JSON", d)
	}
	return history.Literal(text), nil
}

type entry struct{ key, value history.Value }

// entries returns the entries of a map, sorted by key.
func (d datum) entries() ([]entry, error) {
	if d.size()%2 != 0 {
		return nil, fmt.Errorf("cannot read %v: a key of this map has no value", d)
	}
	entries := make([]entry, d.size()/2)
	for i, item := range d.items() {
		value, err := item.value()
		if err != nil {
			return nil, err
		}
		if i%2 == 0 {
			entries[i/2].key = value
		} else {
			entries[i/2].value = value
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		x, y := a.key.String(), b.key.String()
		return cmp.Or(len(x)-len(y), strings.Compare(x, y)) // Shorter keys go first, so that 9 comes before 10.
	})
	for i := 1; i < len(entries); i++ {
		if entries[i].key == entries[i-1].key {
			return nil, fmt.Errorf("cannot read %v: it has the key %.40v twice", d, entries[i].key)
		}
	}
	return entries, nil
}
