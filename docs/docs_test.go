// Package docs_test runs the scenarios and the commands that the README and these pages show, and finds their Go in the tree.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/txnsim/txnsim/checker"
	"github.com/txnsim/txnsim/harness"
	"github.com/txnsim/txnsim/scenarios"
	"github.com/txnsim/txnsim/scenarios/script"
)

const (
	root = ".."
	// slowSwitch is the environment variable that turns on the pages with slow commands.
	slowSwitch = "TXNSIM_SLOW_DOCS"
)

var (
	fence = regexp.MustCompile("(?ms)^[ \t]*```(\\w*)\r?\n(.*?)^[ \t]*```")
	slow  = regexp.MustCompile(`\b(simrun (fuzz|hunt|shrink|sweep)|go (run|build))\b`)
	// Installing would change the machine, and go test would run this test again.
	skipped = regexp.MustCompile(`(?m)^.*(\b(go (install|get|test)|git clone|apt(-get)? install)\b|\.ci/run).*$`)
)

// A block is a fenced piece of a page.
type block struct {
	line int
	text string
}

func pages(t *testing.T) []string {
	t.Helper()
	var found []string
	for _, pattern := range []string{"README.md", "docs/*.md"} {
		matches, err := fs.Glob(os.DirFS(root), pattern)
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, matches...)
	}
	return found
}

func blocks(t *testing.T, page, language string) (found []block) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatal(err)
	}
	text := string(content)
	for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
		if text[at[2]:at[3]] == language {
			found = append(found, block{1 + strings.Count(text[:at[0]], "\n"), text[at[4]:at[5]]})
		}
	}
	return found
}

// meant returns the verdict that a scenario is shown for: a defect is there to be caught.
func meant(s *script.Scenario) checker.Verdict {
	expectsViolation := slices.ContainsFunc(s.Steps, func(step harness.Step) bool {
		_, ok := step.Action.(harness.ExpectViolation)
		return ok
	})
	if len(s.Defects) > 0 && !expectsViolation {
		return checker.Fail
	}
	return checker.Pass
}

func TestScenarios(t *testing.T) {
	count := 0
	for _, page := range pages(t) {
		for _, b := range blocks(t, page, "sim") {
			count++
			t.Run(fmt.Sprintf("%s:%d", page, b.line), func(t *testing.T) {
				// The blank lines make an error name the line of the page.
				s, err := scenarios.Parse(page, strings.NewReader(strings.Repeat("\n", b.line)+b.text))
				if err != nil {
					t.Fatal(err)
				}
				result, err := scenarios.Run(t.Context(), s, scenarios.Options{})
				if err != nil {
					t.Fatal(err)
				}
				if result.Verdict != meant(s) {
					t.Errorf("the verdict is %s, not %s: %s%v", result.Verdict, meant(s), result.Reason, result.Violations)
				}
			})
		}
	}
	if count == 0 {
		t.Error("no page has a scenario")
	}
}

// TestGoIsCompiled demands that each paragraph of Go stands in some file of the tree. Package snippets has those that no example does.
func TestGoIsCompiled(t *testing.T) {
	var source strings.Builder
	tree := os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		source.WriteString(oneSpaced(string(content)))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages(t) {
		for _, b := range blocks(t, page, "go") {
			for paragraph := range strings.SplitSeq(b.text, "\n\n") {
				if !strings.Contains(source.String(), oneSpaced(paragraph)) {
					t.Errorf("%s:%d: no Go file has\n%s", page, b.line, paragraph)
				}
			}
		}
	}
}

func oneSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

// TestCommands runs each page's blocks in order, in one copy of the tree, so a block can use the files of an earlier one.
func TestCommands(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip(err)
	}
	bin := t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, root+"/cmd/simrun").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	count := 0
	for _, page := range pages(t) {
		if commands := blocks(t, page, "sh"); len(commands) > 0 {
			count++
			t.Run(page, func(t *testing.T) { runCommands(t, page, commands) })
		}
	}
	if count == 0 {
		t.Error("no page has a command")
	}
}

func runCommands(t *testing.T, page string, commands []block) {
	if os.Getenv(slowSwitch) == "" && slices.ContainsFunc(commands, func(b block) bool { return slow.MatchString(b.text) }) {
		t.Skipf("set %s=1 to run this page", slowSwitch)
	}
	tree := copyTree(t)
	for _, b := range commands {
		text := skipped.ReplaceAllString(strings.ReplaceAll(b.text, "\\\n", ""), "")
		shell := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", text)
		shell.Dir, shell.Env = tree, append(os.Environ(), "PWD="+tree, "TMPDIR="+t.TempDir())
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%s:%d: %v\n%s\n%s", page, b.line, err, b.text, output)
		}
	}
}

// copyTree leaves out hidden and built files.
func copyTree(t *testing.T) string {
	t.Helper()
	tree := t.TempDir()
	entries, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || slices.Contains([]string{"simrun", "failures", "dist"}, name) {
			continue
		}
		if err := copyEntry(filepath.Join(tree, name), filepath.Join(root, name), entry); err != nil {
			t.Fatal(err)
		}
	}
	return tree
}

func copyEntry(to, from string, entry fs.DirEntry) error {
	if entry.IsDir() {
		return os.CopyFS(to, os.DirFS(from))
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
