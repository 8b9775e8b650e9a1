package jepsen

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
)

// A record is one invocation or completion: the text of the fields that matter, not yet decoded.
type record struct {
	line                               int
	json                               bool
	kind, f, process, index, key, load []byte // load is the :value
}

// An outline finds where records and their fields begin and end, in EDN or JSON, and leaves their
// meaning to the decoders. Those know no line numbers or depth limit, and reject much of what
// Clojure prints into an :error, so they are shown only the fields that matter.
type outline struct {
	in *bufio.Reader
	// text runs from the current record to the end of a line, so that no atom or comment is split.
	text            []byte
	pos, line, size int
	err             error // from in, or for its size
}

// records visits the maps of a file: a stream of them, or vectors or lists of them.
func records(in io.Reader, visit func(*record) error) error {
	o := &outline{in: bufio.NewReader(in), line: 1}
	err := o.sequence(0, 0, func() error {
		if c := o.text[o.pos]; c == '[' || c == '(' {
			o.pos++
			return o.sequence(closers[c], 1, func() error { return o.record(visit) })
		}
		return o.record(visit)
	})
	if o.err != nil && !errors.Is(o.err, io.EOF) {
		return o.err
	}
	return err
}

// more reports whether there is text at the current position, after reading a line if need be.
func (o *outline) more() bool { return o.pos < len(o.text) || o.readLine() }

func (o *outline) readLine() bool {
	for partial := true; partial && o.err == nil; {
		part, err := o.in.ReadSlice('\n')
		if partial = errors.Is(err, bufio.ErrBufferFull); !partial {
			o.err = err
		}
		if o.size += len(part); o.size > MaxSize {
			o.err = errTooLarge
			return false
		}
		if cap(o.text)-len(o.text) < len(part) {
			o.text = slices.Grow(o.text, 1<<16)
		}
		o.text = append(o.text, part...)
	}
	return o.pos < len(o.text)
}

var closers = [256]byte{'[': ']', '(': ')', '{': '}'}

var endsAtom = func() (table [256]bool) {
	for _, c := range []byte(" \t\r\n\f,;\"()[]{}") {
		table[c] = true
	}
	return table
}()

func errorAt(line int, format string, args ...any) error {
	return &history.Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}

func (o *outline) cutOff(what string, line int) error {
	return errorAt(line, "the file is cut off: it ends on line %d, inside %s that starts here", o.line, what)
}

// sequence calls item at each form up to closer, which is 0 for the end of the file.
func (o *outline) sequence(closer byte, depth int, item func() error) error {
	if depth > MaxDepth {
		return errorAt(o.line, "values nest more than %d deep", MaxDepth)
	}
	for opened := o.line; ; {
		if err := o.skipSpace(depth); err != nil {
			return err
		}
		switch {
		case o.pos < len(o.text) && closer != 0 && o.text[o.pos] == closer:
			o.pos++
			return nil
		case o.pos < len(o.text):
			if err := item(); err != nil {
				return err
			}
		case closer == 0:
			return nil
		case closer == '}':
			return o.cutOff("a map", opened)
		default:
			return o.cutOff("a list", opened)
		}
	}
}

// skipSpace passes white space, commas, comments, and forms discarded by #_.
func (o *outline) skipSpace(depth int) error {
	for o.more() {
		switch o.text[o.pos] {
		case '\n':
			o.line++
		case ' ', '\t', '\r', '\f', ',':
		case ';':
			for o.pos+1 < len(o.text) && o.text[o.pos+1] != '\n' {
				o.pos++
			}
		case '#':
			if !bytes.HasPrefix(o.text[o.pos:], []byte("#_")) {
				return nil
			}
			o.pos += 2
			if _, err := o.next(depth + 1); err != nil {
				return err
			}
			continue
		default:
			return nil
		}
		o.pos++
	}
	return nil
}

// next returns the text of the form that must follow.
func (o *outline) next(depth int) ([]byte, error) {
	line := o.line
	if depth > MaxDepth {
		return nil, errorAt(line, "values nest more than %d deep", MaxDepth)
	}
	if err := o.skipSpace(depth); err != nil {
		return nil, err
	}
	if o.pos == len(o.text) {
		return nil, o.cutOff("an operation", line)
	}
	start := o.pos
	err := o.form(depth)
	return o.text[start:o.pos], err
}

// form passes the form that starts at the current position.
func (o *outline) form(depth int) error {
	switch c := o.text[o.pos]; c {
	case '[', '(', '{':
		o.pos++
		return o.sequence(closers[c], depth+1, func() error { return o.form(depth + 1) })
	case ']', ')', '}':
		return errorAt(o.line, "unexpected %q: a value is missing, or the brackets do not match", c)
	case '"':
		return o.quoted()
	case '\\': // a character, which may itself be a bracket or a quote
		o.pos = min(o.pos+2, len(o.text))
	case '#':
		if tag := o.atom(); !bytes.HasPrefix(tag, []byte("##")) { // ##Inf is whole; a tag has a form
			_, err := o.next(depth + 1)
			return err
		}
	}
	o.atom()
	return nil
}

func (o *outline) atom() []byte {
	start := o.pos
	for o.pos < len(o.text) && !endsAtom[o.text[o.pos]] {
		o.pos++
	}
	return o.text[start:o.pos]
}

func (o *outline) quoted() error {
	opened := o.line
	for o.pos++; o.more(); o.pos++ {
		switch o.text[o.pos] {
		case '"':
			o.pos++
			return nil
		case '\\':
			o.pos++
		case '\n':
			o.line++
		}
	}
	o.pos = len(o.text)
	return o.cutOff("a string", opened)
}

// record visits the map at the current position. Jepsen may have printed a tag before it.
func (o *outline) record(visit func(*record) error) error {
	o.text, o.pos = o.text[o.pos:], 0
	r := record{line: o.line}
	if o.text[o.pos] == '#' {
		o.atom()
		if err := o.skipSpace(1); err != nil {
			return err
		}
	}
	if o.pos == len(o.text) {
		return o.cutOff("an operation", r.line)
	}
	if o.text[o.pos] != '{' {
		rest, _, _ := bytes.Cut(o.text[o.pos:], []byte("\n"))
		return errorAt(o.line, "expected an operation, which is a map such as {:type :ok, ...}, but found %.30q", rest)
	}
	o.pos++
	if err := o.sequence('}', 1, func() error { return o.field(&r) }); err != nil {
		return err
	}
	return visit(&r)
}

func (o *outline) field(r *record) error {
	name, err := o.next(1)
	if err != nil {
		return err
	}
	if closers[name[0]] != 0 {
		return errorAt(r.line, "this operation has no closing brace, or has a value with no field name")
	}
	if name[0] == '"' {
		if err := o.skipSpace(1); err != nil {
			return err
		}
		if r.json = o.pos < len(o.text) && o.text[o.pos] == ':'; r.json {
			o.pos++
		}
	}
	value, err := o.next(1)
	switch word(name) {
	case "type":
		r.kind = value
	case "f":
		r.f = value
	case "process":
		r.process = value
	case "index":
		r.index = value
	case "key":
		r.key = value
	case "value":
		r.load = value
	}
	return err
}

// word returns the name in a keyword or in the string that JSON has for one, in lower case.
func word(text []byte) string { return strings.ToLower(string(bytes.Trim(text, `:"`))) }
