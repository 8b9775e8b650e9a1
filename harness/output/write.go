package output

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/natefinch/atomic"
	"golang.org/x/term"

	"github.com/txnsim/txnsim/harness/terminal"
)

// Write writes a planned file, whole or not at all. It does nothing if path is empty.
func (s *Set) Write(path string, data []byte) error {
	if path == "" {
		return nil
	}
	i := slices.IndexFunc(s.files, func(f File) bool { return f.Path == path })
	if i < 0 {
		panic("output: " + path + " was not planned")
	}
	// The user may have saved or edited a file there while the command ran.
	if err := s.check(i); err != nil {
		return CannotWrite(path, err)
	}
	data = s.files[i].Kind.Content(data)
	if isStream(path) {
		return CannotWrite(path, writeStream(path, data))
	}
	// A rename onto a link would replace the link itself.
	return CannotWrite(path, writeWhole(locate(path), data))
}

// Render is Write for data that a function writes. It does not call it if path is empty.
func (s *Set) Render(path string, render func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	if err := render(&data); err != nil {
		return CannotWrite(path, err)
	}
	return s.Write(path, data.Bytes())
}

func writeStream(path string, data []byte) (err error) {
	file := standardStream(path)
	if file == nil {
		if file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	if term.IsTerminal(int(file.Fd())) {
		data = []byte(terminal.Escape(string(data)))
	}
	_, err = file.Write(data)
	return err
}

func writeWhole(p place, data []byte) error {
	if p.info == nil {
		return create(p.path, data)
	}
	return atomic.WriteFile(p.path, bytes.NewReader(data))
}

// create fails with fs.ErrExist if anything is at path.
func create(path string, data []byte) error {
	// The empty file claims the name against other processes, and gives the final one the mode that the umask allows.
	claim, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), atomic.WriteFile(path, bytes.NewReader(data))); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// SaveScenario writes text in dir as name.sim, or as name-2.sim and so on if that holds anything else, and returns the path.
// It replaces nothing, so it needs no plan.
func SaveScenario(dir, name string, text []byte) (string, error) {
	return SaveNew(dir, name, ".sim", text)
}

// unfitForName matches what some file system refuses in a name. A name may come from a user's own check.
var unfitForName = regexp.MustCompile(`[/\\:*?"<>|[:cntrl:]]`)

// SaveNew is SaveScenario for a file with any extension.
func SaveNew(dir, name, extension string, text []byte) (string, error) {
	name = unfitForName.ReplaceAllString(name, "-")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		path := filepath.Join(dir, name+extension)
		if n > 1 {
			path = filepath.Join(dir, fmt.Sprintf("%s-%d%s", name, n, extension))
		}
		if err := create(path, text); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			return path, nil
		}
	}
}

// CannotWrite words an error in writing something. It returns nil for nil.
func CannotWrite(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", what, WithoutPath(err))
}

// WithoutPath returns the cause alone, for a message that already names the file.
func WithoutPath(err error) error {
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return bad.Err
	}
	return err
}
