package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/fatih/color"
	"golang.org/x/term"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/harness/fuzz"
	"github.com/txnsim/txnsim/harness/output"
	"github.com/txnsim/txnsim/harness/terminal"
)

// All printing goes through these, which escape control characters.
var stdout, stderr = terminal.NewWriter(os.Stdout), terminal.NewWriter(os.Stderr)

// mentionFiles must be told of each file name that a message may hold.
func mentionFiles(names ...string) {
	stdout.AddNames(names...)
	stderr.AddNames(names...)
}

// VerdictStatus returns the exit status of a verdict.
func VerdictStatus(v checker.Verdict) Status {
	return map[checker.Verdict]Status{checker.Fail: StatusFailed, checker.Unknown: StatusInconclusive}[v]
}

// paintVerdict colours text if standard output is a terminal, and NO_COLOR is not set.
func paintVerdict(v checker.Verdict, text string) string {
	colours := map[checker.Verdict]color.Attribute{checker.Pass: color.FgGreen, checker.Fail: color.FgRed, checker.Unknown: color.FgYellow}
	return terminal.Trusted(color.New(colours[v], color.Bold).Sprint(terminal.Escape(text)))
}

// hanging indents all lines of a message but the first.
func hanging(message string) string { return strings.ReplaceAll(message, "\n", "\n    ") }

// PrintText writes a result.
func PrintText(w io.Writer, text string) error {
	_, err := io.WriteString(w, text)
	return output.CannotWrite("the output", err)
}

// PrintJSON writes a result as one line.
func PrintJSON[T any](w io.Writer, value T) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	return output.CannotWrite("the output", out.Encode(value))
}

// scenarioText returns a scenario's file, with the control characters of its comments escaped.
func scenarioText(s *harness.Plan) string {
	var text strings.Builder
	for line := range strings.Lines(s.String()) {
		if strings.HasPrefix(line, "#") {
			line = terminal.Escape(line)
		}
		text.WriteString(line)
	}
	return text.String()
}

// printScenario prints a scenario's file. Where that is redirected, its keys and values must stay exact, or the saved file
// would be another scenario: the format has no escapes.
func printScenario(text string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		return PrintText(stdout, text)
	}
	return PrintText(os.Stdout, text)
}

// writeJUnit does nothing if path is empty.
func writeJUnit(files *output.Set, path, suite string, cases []fuzz.Case) error {
	if path == "" {
		return nil
	}
	text, err := fuzz.JUnit(suite, cases)
	if err != nil {
		return err
	}
	return files.Write(path, text)
}

// goRunFolder matches the folders in which go run keeps a binary: a temporary one, or one in the build cache.
var goRunFolder = regexp.MustCompile(`/(go-build\d+/b\d+/exe|[0-9a-f]{64}-d)$`)

// commandName returns the name of a system's program, as it is once installed.
func commandName(system harness.System) string {
	return cmp.Or(system.Catalog().Program, strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"))
}

// ProgramName returns how the user's shell can start this program again.
func ProgramName(system harness.System) string {
	info, ok := debug.ReadBuildInfo()
	if !ok || !goRunFolder.MatchString(filepath.ToSlash(filepath.Dir(os.Args[0]))) {
		return cmp.Or(system.Catalog().Program, terminal.Command(os.Args[0]))
	}
	if info.Main.Sum != "" { // It was downloaded.
		return "go run " + info.Path + "@" + info.Main.Version
	}
	folder := "." + strings.TrimPrefix(info.Path, info.Main.Path)
	if _, err := os.Stat(filepath.Join(folder, "main.go")); err == nil {
		return "go run " + folder
	}
	return "go run " + info.Path
}
