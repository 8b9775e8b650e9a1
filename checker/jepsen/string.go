package jepsen

import (
	"fmt"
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
// A Java string may hold lone surrogates. It is a binary string if history.Value spells some bytes in just that way.
// No bytes can stand for any other, since all bytes are some string already. It is kept by its spelling, and equals only itself.
type stringBuilder struct {
	strings.Builder        // the content, with a byte for each lone surrogate
	spelt           []byte // the content up to the last of those, as EDN
	speltLength     int    // the length of that content
}

// writeCodeUnits decodes UTF-16.
func (b *stringBuilder) writeCodeUnits(units []uint16) {
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != utf8.RuneError {
				r = pair
				i++
			}
		}
		if !utf16.IsSurrogate(r) {
			b.WriteRune(r)
			continue
		}
		b.spelt = fmt.Appendf(b.spelt, `%s\u%04x`, b.spellRest(), r)
		b.WriteByte(byte(r - history.StrayByteBase))
		b.speltLength = b.Len()
	}
}

func (b *stringBuilder) spellRest() string { return history.Escape(b.String()[b.speltLength:]) }

func (b *stringBuilder) value() history.Value {
	if b.spelt != nil {
		if spelt := string(b.spelt) + b.spellRest(); spelt != history.Escape(b.String()) {
			return history.Literal(`"` + spelt + `"`)
		}
	}
	return history.String(b.String())
}
