package jepsen

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/textfile"
)

// Limits on a history file.
const (
	MaxSize  = 1 << 30 // bytes
	maxDepth = 200     // values within values
)

// chunkSize is how much is read at a time from an input of unknown size.
const chunkSize = 64 << 10

var errTooLarge = &history.Error{Cause: fmt.Sprintf("the history is larger than the limit of %d GiB", MaxSize>>30)}

// readText returns the whole input as UTF-8.
//
// Nothing is parsed until the input has ended. Operations take several times the room of their
// text, so parsing an endless input would run out of memory long before it reached the limit.
func readText(in io.Reader, limit int64) (string, error) {
	expected := sizeOf(in)
	if expected > limit {
		return "", errTooLarge
	}
	decoded := textfile.NewReader(in)
	buffer := make([]byte, chunkSize)
	var chunks []string
	var total int64
	// The first chunk has room for a whole file, which then needs no second copy.
	for room := expected + chunkSize; ; room = chunkSize {
		var chunk strings.Builder
		chunk.Grow(int(room))
		copied, err := io.CopyBuffer(&chunk, io.LimitReader(decoded, room), buffer)
		chunks = append(chunks, chunk.String())
		total += copied
		switch {
		case total > limit:
			return "", errTooLarge
		case errors.Is(err, textfile.ErrMalformed):
			lines := lineCounter{text: strings.Join(chunks, "")}
			return "", errorAt(lines.lineAt(len(lines.text)), "%v", err)
		case err != nil:
			return "", err
		case copied < room:
			return strings.Join(chunks, ""), nil
		}
	}
}

// sizeOf returns the size of a file, or 0 if it is not known.
func sizeOf(in io.Reader) int64 {
	file, isFile := in.(fs.File)
	if !isFile {
		return 0
	}
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// A lineCounter finds the line of a position in a text. A line ends with LF, CRLF or CR.
type lineCounter struct {
	text string
	// ends is the number of line ends before offset, which is the last position asked about.
	offset, ends int
}

// lineAt takes linear time over a whole text if the positions ascend.
func (c *lineCounter) lineAt(offset int) int {
	if offset < c.offset {
		c.offset = 0
		c.ends = 0
	}
	passed := c.text[c.offset:offset]
	c.ends += strings.Count(passed, "\n")
	if returns := strings.Count(passed, "\r"); returns > 0 {
		c.ends += returns - strings.Count(passed, "\r\n")
	}
	c.offset = offset
	return c.ends + 1
}

func errorAt(line int, format string, args ...any) error {
	return &history.Error{Line: line, Cause: fmt.Sprintf(format, args...)}
}
