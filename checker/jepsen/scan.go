package jepsen

import "strings"

// A scanner splits EDN into forms. It takes JSON too, which differs only in the colon after a key.
//
// It checks brackets and quotes, and gives no meaning to atoms. Clojure prints much that is not
// EDN into fields such as :error, and those must not make a history unreadable.
type scanner struct {
	text  string
	pos   int
	lines lineCounter
	// json is set while the current record has a colon after its field names.
	json bool
	// oneRow is set if text is a single row of history.txt.
	oneRow bool
	// forms holds the forms of the current record. Its memory is used again for the next.
	forms []form
}

func newScanner(text string) *scanner {
	return &scanner{text: text, lines: lineCounter{text: text}}
}

var (
	isSpace  = byteSet(" \t\r\n\f,")
	endsAtom = byteSet(" \t\r\n\f,;\"()[]{}")
)

func byteSet(members string) (set [256]bool) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

func (s *scanner) atEnd() bool { return s.pos == len(s.text) }

func (s *scanner) errorf(offset int, format string, args ...any) error {
	return errorAt(s.lines.lineAt(offset), format, args...)
}

func (s *scanner) cutOff(what string, start int) error {
	if s.oneRow {
		return s.errorf(start, "the row is cut off inside %s", what)
	}
	return s.errorf(start, "the file is cut off: it ends on line %d, inside %s that starts here", s.lines.lineAt(len(s.text)), what)
}

// skipSpace passes white space, commas, comments, and forms discarded by #_.
func (s *scanner) skipSpace(depth int) error {
	for !s.atEnd() {
		switch c := s.text[s.pos]; {
		case isSpace[c]:
			s.pos++
		case c == ';':
			s.pos += len(firstLine(s.text[s.pos:]))
		case c == '#' && strings.HasPrefix(s.text[s.pos:], "#_"):
			s.pos += len("#_")
			kept := len(s.forms)
			if err := s.nextForm(depth + 1); err != nil {
				return err
			}
			s.forms = s.forms[:kept]
		default:
			return nil
		}
	}
	return nil
}

// firstLine returns text up to its first line end.
func firstLine(text string) string {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return text[:end]
	}
	return text
}

// nextItem moves to the next item of the collection whose bracket is at opened.
// If there is none, it passes the closing bracket and returns false.
func (s *scanner) nextItem(opened, depth int) (bool, error) {
	if err := s.skipSpace(depth); err != nil {
		return false, err
	}
	closer, what := byte(']'), "a list"
	switch s.text[opened] {
	case '(':
		closer = ')'
	case '{':
		closer, what = '}', "a map"
	}
	if s.atEnd() {
		return false, s.cutOff(what, opened)
	}
	if s.text[s.pos] == closer {
		s.pos++
		return false, nil
	}
	return true, nil
}

// skipColon passes the colon that JSON has after a key, and reports whether there was one.
func (s *scanner) skipColon() bool {
	rest := strings.TrimLeft(s.text[s.pos:], " \t\r\n")
	if !strings.HasPrefix(rest, ":") {
		return false
	}
	s.pos = len(s.text) - len(rest) + 1
	return true
}

// nextDatum returns the form that must follow. It is valid until the next record.
func (s *scanner) nextDatum() (datum, error) {
	first := len(s.forms)
	err := s.nextForm(1)
	return s.forms[first:], err
}

// nextForm adds the form that must follow to s.forms.
func (s *scanner) nextForm(depth int) error {
	start := s.pos
	if depth > maxDepth {
		return s.tooDeep()
	}
	if err := s.skipSpace(depth); err != nil {
		return err
	}
	if s.atEnd() {
		return s.cutOff("an operation", start)
	}
	return s.scanForm(depth)
}

func (s *scanner) tooDeep() error { return s.errorf(s.pos, "values nest more than %d deep", maxDepth) }

// scanForm adds the form at the current position to s.forms, followed by those inside it.
func (s *scanner) scanForm(depth int) error {
	start := s.pos
	switch c := s.text[start]; c {
	case '[', '(':
		return s.scanCollection(listForm, depth+1)
	case '{':
		return s.scanCollection(mapForm, depth+1)
	case ']', ')', '}':
		return s.errorf(start, "unexpected %q: a value is missing, or the brackets do not match", c)
	case '"':
		return s.scanString()
	case '#':
		return s.scanHash(depth)
	case '\\':
		// This is a character, which may itself be a bracket or a quote.
		s.pos = min(start+2, len(s.text))
	}
	s.skipAtom()
	s.add(atomForm, start)
	return nil
}

// add adds a form whose text runs from start to the current position.
func (s *scanner) add(kind formKind, start int) {
	s.forms = append(s.forms, form{kind: kind, json: s.json, text: s.text[start:s.pos], span: 1})
}

func (s *scanner) skipAtom() {
	end := s.pos
	for end < len(s.text) && !endsAtom[s.text[end]] {
		end++
	}
	s.pos = end
}

func (s *scanner) scanCollection(kind formKind, depth int) error {
	if depth > maxDepth {
		return s.tooDeep()
	}
	opened := s.pos
	self := len(s.forms)
	s.add(kind, opened)
	s.pos++
	for {
		more, err := s.nextItem(opened, depth)
		if err != nil {
			return err
		}
		if !more {
			break
		}
		if err := s.scanForm(depth); err != nil {
			return err
		}
		s.forms[self].items++
		if s.json && kind == mapForm {
			s.skipColon()
		}
	}
	s.forms[self].text = s.text[opened:s.pos]
	s.forms[self].span = int32(len(s.forms) - self)
	return nil
}

func (s *scanner) scanString() error {
	opened := s.pos
	for s.pos++; s.pos < len(s.text); s.pos++ {
		switch s.text[s.pos] {
		case '\\':
			s.pos++
		case '"':
			s.pos++
			s.add(stringForm, opened)
			return nil
		}
	}
	return s.cutOff("a string", opened)
}

// scanHash scans a set, an atom such as ##Inf, or a tag and the form that it applies to.
func (s *scanner) scanHash(depth int) error {
	start := s.pos
	s.skipAtom()
	tag := s.text[start:s.pos]
	switch {
	case tag == "#" && strings.HasPrefix(s.text[s.pos:], "{"):
		return s.scanCollection(setForm, depth+1)
	case strings.HasPrefix(tag, "##"), strings.HasPrefix(tag, "#'"):
		s.add(atomForm, start)
		return nil
	}
	self := len(s.forms)
	s.add(tagForm, start)
	err := s.nextForm(depth + 1)
	s.forms[self].span = int32(len(s.forms) - self)
	return err
}
