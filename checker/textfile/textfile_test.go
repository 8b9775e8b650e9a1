package textfile_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/txnsim/txnsim/checker/textfile"
)

// readers give the same text in pieces of several sizes.
func readers(text string) []io.Reader {
	return []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(text))}
}

func TestTextIsDecoded(t *testing.T) {
	const many = 5000
	for saved, want := range map[string]string{
		"":                         "",
		"a":                        "a",
		"a\x80\xff":                "a\x80\xff",
		"\xef\xbb\xbfa\x80":        "a\x80",
		"\xff\xfe":                 "",
		"\xff\xfea\x00\xfd\xff":    "a\ufffd",
		"\xfe\xff\xd8\x3d\xde\x00": "😀",

		strings.Repeat("ab\xff", many):                        strings.Repeat("ab\xff", many),
		"\xff\xfe" + strings.Repeat("\x3d\xd8\x00\xde", many): strings.Repeat("😀", many),
		"\xff\xfe" + strings.Repeat("\x2e\x95", many):         strings.Repeat("键", many),
	} {
		for _, in := range readers(saved) {
			if got, err := io.ReadAll(textfile.NewReader(in)); err != nil || string(got) != want {
				t.Errorf("%.20q gives %.20q and %v, want %.20q", saved, got, err, want)
			}
		}
	}
}

func TestMalformedUTF16IsRefused(t *testing.T) {
	for name, saved := range map[string]string{
		"a lone high half":  "\xff\xfe\x00\xd8a\x00",
		"a lone low half":   "\xfe\xff\xdc\x00\x00a",
		"a half at the end": "\xff\xfea\x00\x00\xd8",
		"an odd length":     "\xff\xfea\x00b",
		"a late flaw":       "\xff\xfe" + strings.Repeat("a\x00", 9000) + "\x00\xdca\x00",
	} {
		for _, in := range readers(saved) {
			if _, err := io.ReadAll(textfile.NewReader(in)); !errors.Is(err, textfile.ErrMalformed) {
				t.Errorf("%s gives %v", name, err)
			}
		}
	}
}
