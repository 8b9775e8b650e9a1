// Package textfile reads a user's file as UTF-8, whichever way an editor or a shell has saved it.
package textfile

import (
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrMalformed is the error of a UTF-16 file that cannot be decoded.
var ErrMalformed = errors.New("the file is not valid UTF-16: it has half of a character, such as a lone surrogate")

// NewReader follows a byte-order mark, and drops it. Any text but UTF-16 passes as it is.
func NewReader(in io.Reader) io.Reader {
	valid := transform.NewReader(in, new(validator))
	return transform.NewReader(valid, unicode.BOMOverride(transform.Nop))
}

const unitSize = 2

// A validator passes its input on, up to a flaw in UTF-16. The decoder would turn every flaw into U+FFFD, and so make different texts equal.
type validator struct {
	begun bool
	order binary.ByteOrder // nil unless the text is UTF-16
}

func (v *validator) Reset() { *v = validator{} }

func (v *validator) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if !v.begun && len(src) < unitSize && !atEOF {
		return 0, 0, transform.ErrShortSrc
	}
	if !v.begun {
		v.begun = true
		v.order = markedOrder(src)
	}
	if len(src) > len(dst) {
		return 0, 0, transform.ErrShortDst // A transform.Reader has as much room for output as for input.
	}
	whole := len(src)
	if v.order != nil {
		whole, err = v.wholeCharacters(src)
	}
	if atEOF && err != nil {
		err = ErrMalformed
	}
	return copy(dst, src[:whole]), whole, err
}

func markedOrder(text []byte) binary.ByteOrder {
	const mark = 0xfeff
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(text) >= unitSize && order.Uint16(text) == mark {
			return order
		}
	}
	return nil
}

// wholeCharacters returns the length of the valid start of text, and why that ends early, if it does.
func (v *validator) wholeCharacters(text []byte) (length int, err error) {
	unit := func(at int) rune { return rune(v.order.Uint16(text[at:])) }
	for length < len(text) {
		left := len(text) - length
		switch {
		case left >= unitSize && !utf16.IsSurrogate(unit(length)):
			length += unitSize
		case left < 2*unitSize:
			return length, transform.ErrShortSrc
		case utf16.DecodeRune(unit(length), unit(length+unitSize)) == utf8.RuneError:
			return length, ErrMalformed
		default:
			length += 2 * unitSize
		}
	}
	return length, nil
}
