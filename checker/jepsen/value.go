package jepsen

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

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

// escapes maps the character after a backslash to what the two stand for.
var escapes = map[byte]byte{'t': '\t', 'r': '\r', 'n': '\n', 'b': '\b', 'f': '\f', '\\': '\\', '"': '"', '\'': '\'', '/': '/'}

func (d datum) stringValue() (history.Value, error) {
	rest := d[0].text[1 : len(d[0].text)-1]
	var content strings.Builder
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		content.WriteString(plain)
		if !found {
			return history.String(content.String()), nil
		}
		if c, known := escapes[escaped[0]]; known {
			content.WriteByte(c)
			rest = escaped[1:]
			continue
		}
		units, after := cutCodeUnits(rest[len(plain):])
		if len(units) == 0 {
			return history.Value{}, fmt.Errorf("cannot read %v: it has an unknown escape", d)
		}
		writeCodeUnits(&content, units)
		rest = after
	}
}

// writeCodeUnits decodes UTF-16, and gives back the bytes of a binary string that history.Value has escaped.
func writeCodeUnits(content *strings.Builder, units []uint16) {
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		if stray := r - history.StrayByteBase; utf8.RuneSelf <= stray && stray <= math.MaxUint8 {
			content.WriteByte(byte(stray))
		} else {
			content.WriteRune(r)
		}
	}
}

// cutCodeUnits takes a whole run of \uXXXX escapes from the start of text, since one character may need two.
func cutCodeUnits(text string) (units []uint16, rest string) {
	const length = len(`\uXXXX`)
	for len(text) >= length && strings.HasPrefix(text, `\u`) {
		unit, err := strconv.ParseUint(text[len(`\u`):length], 16, 16)
		if err != nil {
			break
		}
		units = append(units, uint16(unit))
		text = text[length:]
	}
	return units, text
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
