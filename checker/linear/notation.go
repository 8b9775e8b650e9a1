package linear

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/txnsim/txnsim/checker/history"
)

// A notation is how the ops of one key hold their values as text. Joining two texts of a kv key joins their values.
type notation uint8

const (
	// asEDN is for a register, whose values are only compared.
	asEDN notation = iota
	asBytes
	// asCodeUnits is for a key with half of a surrogate pair in a value. Its strings are Java's, so an append can complete a pair.
	asCodeUnits
)

func notationOf(h history.History, ops []*op) notation {
	hasHalves := func(o *op) bool {
		step := &h.Ops[o.position].Steps[0]
		_, inValue := step.Value.Halves()
		_, inOther := step.Other.Halves()
		return inValue || inOther
	}
	switch {
	case h.Workload != history.KeyValue:
		return asEDN
	case slices.ContainsFunc(ops, hasHalves):
		return asCodeUnits
	}
	return asBytes
}

// text is a value as an op holds it.
func (n notation) text(v history.Value) string {
	switch n {
	case asBytes:
		return v.Text()
	case asCodeUnits:
		return codeUnits(v)
	case asEDN:
	}
	return v.String()
}

// display returns a value that an op holds as EDN.
func (n notation) display(text string) string {
	switch n {
	case asBytes:
		return history.String(text).String()
	case asCodeUnits:
		return `"` + text + `"`
	case asEDN:
	}
	return text
}

// codeUnits returns a value as it stands between quotes, with each half of a surrogate pair as an escape of its own.
func codeUnits(v history.Value) string {
	escaped, ok := v.Halves()
	if !ok {
		escaped = history.Escape(v.Text())
	}
	var text strings.Builder
	for _, r := range escaped {
		if high, low := utf16.EncodeRune(r); high != utf8.RuneError {
			fmt.Fprintf(&text, `\u%04x\u%04x`, high, low)
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}
