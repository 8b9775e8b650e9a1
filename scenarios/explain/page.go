package explain

import (
	"html"
	"io"
	"strings"
)

func (s *Story) page(w io.Writer) error {
	var text strings.Builder
	if err := s.Text(&text, Filter{}); err != nil {
		return err
	}
	_, err := io.WriteString(w, "<!doctype html><meta charset=utf-8><pre>"+html.EscapeString(text.String())+"</pre>\n")
	return err
}
