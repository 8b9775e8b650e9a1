package jepsen

import (
	"errors"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker/history"
)

// endless repeats a valid record for ever, and counts the bytes that it gave.
type endless struct{ given int }

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, "{:type :ok :value [[:r 1 nil]]}\n")
	e.given += n
	return n, nil
}

func TestEndlessInputIsRefusedAtTheLimit(t *testing.T) {
	const limit = 1 << 20
	var in endless
	if _, err := readText(&in, limit); !errors.Is(err, errTooLarge) || in.given > limit+2*chunkSize {
		t.Errorf("got %v after %d bytes", err, in.given)
	}
}

func TestMalformedUTF16IsRefusedAtItsLine(t *testing.T) {
	_, err := Read(strings.NewReader("\xff\xfe\n\x00\"\x00\x00\xd8\"\x00"))
	if bad, ok := errors.AsType[*history.Error](err); !ok || bad.Line != 2 || !strings.Contains(bad.Cause, "not valid UTF-16") {
		t.Errorf("got %v", err)
	}
}
