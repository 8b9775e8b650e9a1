package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/fatih/color"
	"github.com/natefinch/atomic"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/scenarios/fuzz"
)

// verdictStatus returns the exit status of a verdict.
func verdictStatus(v checker.Verdict) status {
	return map[checker.Verdict]status{checker.Fail: statusFailed, checker.Unknown: statusInconclusive}[v]
}

// paintVerdict colours text if standard output is a terminal, and NO_COLOR is not set.
func paintVerdict(v checker.Verdict, text string) string {
	colours := map[checker.Verdict]color.Attribute{checker.Pass: color.FgGreen, checker.Fail: color.FgRed, checker.Unknown: color.FgYellow}
	return color.New(colours[v], color.Bold).Sprint(text)
}

// counted returns a phrase such as "1 run" or "2,500 runs".
func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

// hanging indents all lines of a message but the first.
func hanging(message string) string { return strings.ReplaceAll(message, "\n", "\n    ") }

// printText writes a result.
func printText(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return cannotWrite("the output", err)
}

// printJSON writes a result as one line.
func printJSON[T any](w io.Writer, value T) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return cannotWrite("the output", out.Encode(value))
}

func cannotWrite(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", what, withoutPath(err))
}

// withoutPath returns the cause alone, for a message that already names the file.
func withoutPath(err error) error {
	if bad, ok := errors.AsType[*fs.PathError](err); ok {
		return bad.Err
	}
	return err
}

// writeWhole writes a file whole or not at all.
func writeWhole(path string, data []byte) error {
	info, err := os.Lstat(path)
	if err == nil && !info.Mode().IsRegular() {
		// A rename would replace the device, pipe or link itself.
		return cannotWrite(path, os.WriteFile(path, data, 0o666))
	}
	if err != nil {
		if info, err = tryCreating(path); err != nil {
			return cannotWrite(path, err)
		}
	}
	if err = atomic.WriteFile(path, bytes.NewReader(data)); err == nil {
		err = os.Chmod(path, info.Mode()) // it began as a temporary file, which only its owner can read
	}
	return cannotWrite(path, err)
}

// tryCreating makes a new file and removes it again, to learn the mode that the umask gives it.
func tryCreating(path string) (fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	return info, errors.Join(err, file.Close(), os.Remove(path))
}

// writeJUnit does nothing if path is empty.
func writeJUnit(path, suite string, cases []fuzz.Case) error {
	if path == "" {
		return nil
	}
	text, err := fuzz.JUnit(suite, cases)
	if err != nil {
		return err
	}
	return writeWhole(path, text)
}

// goRunFolder matches the folders in which go run keeps a binary: a temporary one, or one in the build cache.
var goRunFolder = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)$`)

// programName returns how the user's shell can start simrun again.
func programName() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !goRunFolder.MatchString(filepath.ToSlash(filepath.Dir(os.Args[0]))) {
		return "simrun"
	}
	if _, err := os.Stat("cmd/simrun/main.go"); err == nil {
		return "go run ./cmd/simrun"
	}
	if info.Main.Sum != "" { // it was downloaded
		return "go run " + info.Path + "@" + info.Main.Version
	}
	return "go run " + info.Path
}
