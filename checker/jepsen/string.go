package jepsen

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/txnsim/txnsim/checker/history"
)

// escapes maps the character after a backslash to what the two stand for.
var escapes = map[byte]byte{'t': '\t', 'r': '\r', 'n': '\n', 'b': '\b', 'f': '\f', '\\': '\\', '"': '"', '\'': '\'', '/': '/'}

func (d datum) stringValue() (history.Value, error) {
	rest := d[0].text[1 : len(d[0].text)-1]
	var content stringBuilder
	for {
		plain, escaped, found := strings.Cut(rest, `\`)
		content.WriteString(plain)
		if !found {
			return content.value(), nil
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
		content.writeCodeUnits(units)
		rest = after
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

// A stringBuilder collects the content of one string.
//
// A Java string may hold half of a surrogate pair, for which no bytes can stand, since any bytes are another string already.
// Such a string becomes a literal, in one spelling, so that it equals only itself.
type stringBuilder struct {
	strings.Builder        // the content after the last such half
	spelt           []byte // the content up to that half, as EDN
}

// writeCodeUnits decodes UTF-16, and gives back the bytes of a binary string that history.Value has escaped.
func (b *stringBuilder) writeCodeUnits(units []uint16) {
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		switch stray := r - history.StrayByteBase; {
		case utf8.RuneSelf <= stray && stray <= math.MaxUint8:
			b.WriteByte(byte(stray))
		case utf16.IsSurrogate(r):
			b.spelt = fmt.Appendf(b.spelt, `%s\u%04x`, b.escaped(), r)
			b.Reset()
		default:
			b.WriteRune(r)
		}
	}
}

func (b *stringBuilder) escaped() string {
	quoted := history.String(b.String()).String()
	return quoted[1 : len(quoted)-1]
}

func (b *stringBuilder) value() history.Value {
	if b.spelt == nil {
		return history.String(b.String())
	}
	return history.Literal(`"` + string(b.spelt) + b.escaped() + `"`)
}

// checkJoinable refuses a string that became a literal, since an append to it would not give the string that the store holds.
func checkJoinable(d datum, v history.Value) error {
	if d.is(stringForm) && v != history.String(v.Text()) {
		return fmt.Errorf("cannot read %v: the value of a kv operation cannot have half of a surrogate pair", d)
	}
	return nil
}
