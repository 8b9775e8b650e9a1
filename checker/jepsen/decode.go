package jepsen

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"olympos.io/encoding/edn"

	"github.com/txnsim/txnsim/checker/history"
)

// A datum is what the EDN or JSON library makes of a field: nil, a scalar, a slice or a map.
type datum = any

// A decoder decodes fields. It keeps one buffer, which the EDN library would make anew for each.
type decoder struct {
	source bytes.Reader
	buffer *bufio.Reader
}

func (d *decoder) decode(r *record, field []byte) (datum, error) {
	if field == nil {
		return nil, nil
	}
	d.source.Reset(field)
	var value datum
	var err error
	if r.json {
		in := json.NewDecoder(&d.source)
		in.UseNumber()
		err = in.Decode(&value)
	} else {
		d.buffer.Reset(&d.source)
		err = edn.NewDecoder(d.buffer).Decode(&value)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %.40q: %w", field, err)
	}
	return value, nil
}

// valueOf gives equal data equal values, however they were spelt.
func valueOf(d datum) history.Value {
	switch d := d.(type) {
	case nil:
		return history.Value{}
	case int64:
		return history.Int(d)
	case string:
		return history.String(d)
	case json.Number:
		if n, err := d.Int64(); err == nil {
			return history.Int(n)
		}
		return history.Literal(d.String())
	case big.Int:
		return valueOf(&d)
	case *big.Int:
		return valueOf(json.Number(d.String()))
	case *datum: // how the EDN library holds a collection that is a map's key
		return valueOf(*d)
	case []datum:
		return history.Literal(fmt.Sprint(valuesOf(d)))
	case edn.Tag:
		return history.Literal(fmt.Sprintf("#%s %v", d.Tagname, valueOf(d.Value)))
	case map[datum]bool:
		var members []string
		for member := range d {
			members = append(members, valueOf(member).String())
		}
		slices.Sort(members)
		return history.Literal("#{" + strings.Join(members, " ") + "}")
	}
	if entries, isMap := entriesOf(d); isMap {
		parts := make([]string, len(entries))
		for i, e := range entries {
			parts[i] = fmt.Sprintf("%v %v", e.key, e.value)
		}
		return history.Literal("{" + strings.Join(parts, ", ") + "}")
	}
	text, err := edn.Marshal(d)
	if err != nil {
		return history.Literal(fmt.Sprint(d))
	}
	return history.Literal(string(text))
}

func valuesOf(list []datum) []history.Value {
	values := make([]history.Value, len(list))
	for i, d := range list {
		values[i] = valueOf(d)
	}
	return values
}

type entry struct{ key, value history.Value }

// entriesOf returns a map's entries in a fixed order, and whether d is a map.
func entriesOf(d datum) ([]entry, bool) {
	var entries []entry
	switch d := d.(type) {
	case map[datum]datum:
		for k, v := range d {
			entries = append(entries, entry{valueOf(k), valueOf(v)})
		}
	case map[string]datum:
		for k, v := range d {
			entries = append(entries, entry{history.String(k), valueOf(v)})
		}
	default:
		return nil, false
	}
	slices.SortFunc(entries, func(a, b entry) int {
		x, y := a.key.String(), b.key.String()
		return cmp.Or(len(x)-len(y), strings.Compare(x, y)) // so that 9 comes before 10
	})
	return entries, true
}

// nameIn returns the name in a keyword or string, in lower case, or else "".
func nameIn(d datum) string {
	switch d := d.(type) {
	case edn.Keyword:
		return strings.ToLower(string(d))
	case string:
		return strings.ToLower(d)
	}
	return ""
}

// tuple returns d if it is a list of n elements, or else nil.
func tuple(d datum, n int) []datum {
	if list, _ := d.([]datum); len(list) == n {
		return list
	}
	return nil
}
