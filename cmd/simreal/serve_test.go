//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pingcap/log"
	"github.com/tikv/client-go/v2/txnkv"
	"go.uber.org/zap"
)

// TestServe runs the command as a user does: TestMain has put it on the path.
func TestServe(t *testing.T) {
	log.ReplaceGlobals(zap.NewNop(), &log.ZapProperties{Level: zap.NewAtomicLevel()})
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server := exec.CommandContext(t.Context(), "simreal", "serve", "--listen", "127.0.0.1:0", "--set", "raft-tick=50ms",
		"--history", "run.edn", "--html", "run.html")
	server.Dir, server.Stderr = t.TempDir(), os.Stderr
	keyboard, err := server.StdinPipe()
	check(err)
	stdout, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	screen := bufio.NewReader(stdout)
	readUntil := func(end string) (text string) {
		t.Helper()
		for !strings.Contains(text, end) {
			line, err := screen.ReadString('\n')
			if err != nil {
				t.Fatalf("the output ended without %q: %s", end, text)
			}
			text += line
		}
		return text
	}
	demand := func(text string, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("no %q in: %.2000s", part, text)
			}
		}
	}

	first := readUntil("\n")
	address := regexp.MustCompile(`^pd (127\.0\.0\.1:[1-9]\d*)\n$`).FindStringSubmatch(first)
	if address == nil {
		t.Fatalf("the first line is %q", first)
	}
	demand(readUntil("Ctrl-C"), "loopback only", "nothing on disk")

	client, err := txnkv.NewClient(address[1:])
	check(err)
	for _, step := range [][2]string{{"crahs s1", "crahs s1: error"}, {"crash leader(a)", "crash leader(a): ok"}} {
		_, err = fmt.Fprintln(keyboard, step[0])
		check(err)
		demand(readUntil("\n"), step[1])
	}
	check(keyboard.Close())
	txn, err := client.Begin()
	check(err)
	check(txn.Set([]byte("a"), []byte("survived")))
	check(txn.Commit(t.Context()))
	check(client.Close())

	check(server.Process.Signal(os.Interrupt))
	verdict, err := io.ReadAll(screen)
	check(err)
	check(server.Wait())
	demand(string(verdict), "pass: ", "1 committed", "1 fault", "does not replay by seed")
	for _, name := range []string{"run.edn", "run.html"} {
		written, err := os.ReadFile(filepath.Join(server.Dir, name))
		check(err)
		demand(string(written), "survived")
	}
}
