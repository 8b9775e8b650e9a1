package history

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unique"
)

// A Value is a key, or what a key holds. Values compare with ==, and the zero Value is nil.
type Value struct {
	// An integer has its number in n, and integerMark as its text. Any other value that is not nil
	// has its text interned, so that comparing it costs as little, and n says whether it is a string.
	n    int64
	text unique.Handle[atom]
}

type atom struct {
	text    string
	integer bool
}

// The values of Value.n in a value that is not an integer.
const (
	stringKind = iota + 1
	literalKind
)

var integerMark = unique.Make(atom{integer: true})

// Int returns an integer value.
func Int(n int64) Value { return Value{n, integerMark} }

// String returns a string value.
func String(s string) Value { return Value{stringKind, unique.Make(atom{text: s})} }

// Literal returns any other value, such as a keyword or a vector, given its EDN text.
// Two literals are equal if their texts are.
func Literal(edn string) Value { return Value{literalKind, unique.Make(atom{text: edn})} }

// Ints returns a list of integer values.
func Ints(ns ...int64) []Value {
	list := make([]Value, len(ns))
	for i, n := range ns {
		list[i] = Int(n)
	}
	return list
}

// IsNil reports whether v is the zero Value, which a register holds before its first write.
func (v Value) IsNil() bool { return v == Value{} }

// Int returns the number in v, and whether v is an integer.
func (v Value) Int() (int64, bool) {
	if v.text != integerMark {
		return 0, false
	}
	return v.n, true
}

// Text returns a string's content, "" for nil, and any other value as EDN.
func (v Value) Text() string {
	switch {
	case v.IsNil():
		return ""
	case v.text == integerMark:
		return strconv.FormatInt(v.n, 10)
	}
	return v.text.Value().text
}

// String returns v as EDN.
func (v Value) String() string {
	switch {
	case v.IsNil():
		return "nil"
	case v.text != integerMark && v.n == stringKind:
		return `"` + Escape(v.Text()) + `"`
	}
	return v.Text()
}

// StrayByteBase is added to a byte that is not UTF-8, to give the \u escape that stands for it in EDN.
// The sum is half of a surrogate pair, which no text has by itself. So two binary strings never look alike.
const StrayByteBase = 0xdc00

// Escape returns a string as it stands between quotes. It uses only the escapes that every EDN reader knows, which strconv.Quote does not.
func Escape(s string) string {
	var b strings.Builder
	for i, r := range s {
		switch {
		case r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)):
			fmt.Fprintf(&b, `\u%04x`, StrayByteBase+rune(s[i]))
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Halves returns what stands between the quotes of a string that no bytes can hold, since it has half of a surrogate pair.
// Such a string is a literal.
func (v Value) Halves() (escaped string, ok bool) {
	if v.text == integerMark || v.n != literalKind {
		return "", false
	}
	escaped, ok = strings.CutPrefix(v.Text(), `"`)
	return strings.TrimSuffix(escaped, `"`), ok
}

// Abridge returns a list as EDN for a message, without the middle of a long one.
func Abridge(list []Value) string {
	const head, tail = 3, 6
	if len(list) <= head+tail+1 {
		return fmt.Sprint(list)
	}
	first := strings.TrimSuffix(fmt.Sprint(list[:head]), "]")
	last := strings.TrimPrefix(fmt.Sprint(list[len(list)-tail:]), "[")
	return first + " ... " + last
}

// MarshalBinary lets a history pass from one process to another.
func (v Value) MarshalBinary() ([]byte, error) {
	if n, isInteger := v.Int(); isInteger {
		return binary.AppendVarint([]byte{0}, n), nil
	}
	if v.IsNil() {
		return nil, nil
	}
	return append([]byte{byte(v.n)}, v.Text()...), nil
}

// UnmarshalBinary undoes MarshalBinary.
func (v *Value) UnmarshalBinary(data []byte) error {
	switch {
	case len(data) == 0:
		*v = Value{}
	case data[0] == 0:
		n, _ := binary.Varint(data[1:])
		*v = Int(n)
	default:
		*v = Value{int64(data[0]), unique.Make(atom{text: string(data[1:])})}
	}
	return nil
}
