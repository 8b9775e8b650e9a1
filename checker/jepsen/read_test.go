package jepsen_test

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/txnsim/txnsim/checker/history"
	"github.com/txnsim/txnsim/checker/jepsen"
)

// summary reads a history and gives its workload, and each operation's process, outcome and steps.
func summary(t *testing.T, text string) []string {
	t.Helper()
	h, err := jepsen.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	lines := []string{string(h.Workload)}
	for _, op := range h.Ops {
		lines = append(lines, fmt.Sprintf("%d %v %v", op.Process, op.Outcome, &op))
	}
	return lines
}

func TestSpellingsOfOneHistory(t *testing.T) {
	const clean = `{:type :invoke, :process 0, :f :txn, :value [[:append "ключ" 1] [:r "ключ" nil]]}
{:type :ok, :process 0, :f :txn, :value [[:append "ключ" 1] [:r "ключ" [1]]]}
`
	const rows = ":nemesis\t:info\t:kill\t#error {\n :cause \"]\n" +
		"0\t:invoke\t:txn\t[[:append \"ключ\" 1] [:r \"ключ\" nil]]\n\n" +
		"0\t:ok\t:txn\t[[:append \"ключ\" 1] [:r \"ключ\" [1]]]\t[:retried it's \"odd\n\tat Conn.java:3\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	const anything = `:error [#object[a.B 0x1f "}"] #"\"(" \} 1/2 ##NaN #:a{:b #{}} {{} 1}], :f`
	want := []string{"list-append", `0 ok append "ключ" 1, read "ключ" => [1]`}
	for name, text := range map[string]string{
		"clean":               clean,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  "; a comment\r" + strings.ReplaceAll(clean, "\n", "\r"),
		"no value in a read":  strings.ReplaceAll(clean, " nil]", "]"),
		"history.txt":         rows,
		"history.txt, CRLF":   strings.ReplaceAll(rows, "\n", "\r\n"),
		"history.txt, CR":     strings.ReplaceAll(rows, "\n", "\r"),
		"history.txt, spaces": strings.ReplaceAll(rows, "\t", "   "),
		"byte-order mark":     "\ufeff" + clean,
		"UTF-16LE":            utf16(unicode.LittleEndian),
		"UTF-16BE":            utf16(unicode.BigEndian),
		"tabs":                strings.NewReplacer(" ", "\t", ",", "").Replace(clean),
		"letter case":         strings.NewReplacer(":type", ":TYPE", ":ok", ":Ok", ":append", ":APPEND", ":txn", ":Txn").Replace(clean),
		"no final newline":    strings.TrimSpace(clean),
		"vector":              "; a ] comment\n[" + clean + "#_{:type :ok}] ; the end",
		"list":                "(" + clean + ")",
		"tagged":              strings.ReplaceAll(clean, "{", "#jepsen.history.Op{"),
		"no :f":               strings.ReplaceAll(clean, ":f :txn,", ""),
		"big integers":        strings.ReplaceAll(clean, "[1]", "(1N)"),
		"errors":              strings.ReplaceAll(clean, ":f", anything),
		"nemesis":             `{:process :nemesis :type :invoke :f :cas :value 0x1}` + clean,
		"JSON": `[{"type":"invoke","process":0,"value":[["append","ключ",1],["r","ключ",null]]},
			{"type": "ok", "error": {"a": ["]"]}, "process" : 0, "value": [["append","\u043aлюч",1],["r","ключ",[1]]]}]`,
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, summary(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestWorkloadsAndOutcomes(t *testing.T) {
	for _, c := range []struct {
		text string
		want []string
	}{
		{
			`{:type :invoke :process 0 :value [[:r [1 :a] 9] [:w 2 3]]} {:type :info :process 0 :value :timeout}
			 {:type :invoke :process 1 :value []} {:type :fail :process 1 :value 0x1} {:type :invoke :process 2 :value [[:w 2 4]]}`,
			[]string{"rw-register", "0 info read [1 :a], write 2 3", "1 fail ", "2 info write 2 4"},
		},
		{
			`{:type :invoke :process 0 :f :read} {:type :ok :process 0 :f :read :value [1 2]} {:type :ok :process 0 :f :write :value [3 4]}`,
			[]string{"cas-register", "0 ok read => [1 2]", "0 ok write [3 4]"},
		},
		{
			`{:type :invoke :process 0 :f :cas :value [[1 2] [3 4]]} {:type :invoke :process 1 :f :read :value nil}`,
			[]string{"cas-register", "0 info cas [1 2] to [3 4]", "1 info read"},
		},
		{
			`{:type :invoke :process 0 :f :cas :value [:k [1 2]]} {:type :invoke :process 1 :f :read :value [:k nil]}`,
			[]string{"cas-register", "0 info cas :k 1 to 2", "1 info read :k"},
		},
		{
			`{:type :invoke :process 0 :f :get :key "a"} {:type :ok :process 0 :value "b"}`,
			[]string{"kv", `0 ok read "a" => "b"`},
		},
		{
			`{:type :invoke :process 0 :f :read} {:type :ok :process 0 :f :read :value {10 1, 9 2}}
			 {:type :invoke :process 0 :f :transfer :value {:from 9 :to 10 :amount 1}}`,
			[]string{"bank", "0 ok read 9 => 2, read 10 => 1", "0 info transfer 1 from 9 to 10"},
		},
		{
			`{:type :ok :process 0 :f :read :value 0} {:type :ok :process 0 :f :add :value -2}`,
			[]string{"counter", "0 ok read => 0", "0 ok add -2"},
		},
		{
			`{:type :ok :process 0 :f :add :value 1} {:type :ok :process 0 :f :read :value nil} {:type :ok :process 0 :f :read :value (1 2)}`,
			[]string{"set", "0 ok add 1", "0 ok read => []", "0 ok read => [1 2]"},
		},
		{
			`{:type :invoke :process 0 :f :read :value [:k nil]} {:type :ok :process 0 :f :read :value [:k #{1}]} {:type :ok :process 0 :f :add :value [:k 1]}`,
			[]string{"set", "0 ok read :k => [1]", "0 ok add :k 1"},
		},
		{
			`{:type :invoke :process 0 :f :read :value {0 nil, 1 nil}} {:type :ok :process 0 :f :read :value {0 -1, 1 3}}
			 {:type :invoke :process 0 :f :inc :value 0} {:type :ok :process 0 :f :inc :value {0 0}}
			 {:type :invoke :process 0 :f :inc :value 1} {:type :ok :process 0 :f :inc :value {}}`,
			[]string{"monotonic", "0 ok read 0 => -1, read 1 => 3", "0 ok inc 0 => 0", "0 ok inc 1"},
		},
		{
			`{:type :ok :process 0 :value [[:w 1.50M #{2 1}] [:w -3N {:b 1, :a "\ud83d\ude00\/"}] [:w 99999999999999999999 #uuid "a"]]}`,
			[]string{"rw-register", `0 ok write 1.5 #{1 2}, write -3 {:a "😀/", :b 1}, write 99999999999999999999 #uuid "a"`},
		},
	} {
		if diff := cmp.Diff(c.want, summary(t, c.text)); diff != "" {
			t.Error(diff)
		}
		h, err := jepsen.Read(strings.NewReader(c.text))
		if err != nil {
			t.Fatal(err)
		}
		var written strings.Builder
		if err := jepsen.Write(&written, h); err != nil {
			t.Fatal(err)
		}
		if got := summary(t, written.String()); !slices.Equal(got, c.want) {
			t.Errorf("written as %s, and read back as %q", &written, got)
		}
	}
}

func TestMalformed(t *testing.T) {
	const first = "{:type :invoke :process 0 :value [[:append 1 1]]}\n"
	for text, want := range map[string]string{
		"":                                 "the history is empty",
		"[] ; nothing":                     "the history is empty",
		"[" + first:                        "line 1: the file is cut off",
		first + "{:type :ok :value [[:app": "line 2: the file is cut off",
		first + "{:type":                   "line 2: the file is cut off",
		first + "{:error \"open\n\n":       "line 2: the file is cut off",
		first + "{:type :ok :process 0\n" + first:                           "line 2: this operation has no closing brace",
		first + "{:value [1 2)}":                                            "line 2: unexpected ')'",
		first + "INFO hello":                                                "line 2: expected an operation",
		first + "{:process 0}":                                              "line 2: the operation has no :type",
		first + "{:type :invokd}":                                           `line 2: unknown :type "invokd"; did you mean "invoke"?`,
		first + "{:type :ok :value [[:apend 1 2]]}":                         `did you mean "append"?`,
		first + "{:type :ok :value [[:r 1 2]]}":                             "line 2: a read of key 1 should be a list",
		first + "{:type :ok :value [[:r 1]]}":                               "line 2: expected a step",
		first + "{:type :ok :value [[:r 1 [0x1]]]}":                         "line 2: cannot read",
		first + "{:type :ok :process 0}":                                    "line 2: the operation has no :value",
		first + "{:type :ok :process 0 :value []}":                          "line 2: the transaction completes with 0 steps",
		first + "{:type :ok :client 0 :value [[:append 1 1]]}":              "line 2: the operation has no :process",
		first + "{:type :ok :process 1 :value [[:r {1} nil]]}":              "a key of this map has no value",
		first + `{:type :ok :process 1 :value [[:r "\q" nil]]}`:             "unknown escape",
		first + "{:type :ok :process 1 :value [[:r 1e99999999 nil]]}":       "up to 1000 digits",
		"\r\r\n\n{:type :ok :f :read}":                                      "line 4: the operation has no :value",
		"{:type :invoke :f :write}":                                         "line 1: the operation has no :value",
		"{:type :ok :f :write :value 1}\n{:type :ok :value 1}":              "line 2: the operation has no :f",
		"{:type :ok :f :put :value 1}\n{:type :ok :f :get :key 1 :value 1}": "line 1: the operation has no :key",
		"{:type :ok :f :read :value {0 1, 0 2}}":                            "it has the key 0 twice",
		"0\t:invoke\t:put\t1":                                               "history.txt leaves out the :key",
		"0\t:invoke\t:read\tnil\n0\t:ok\t:read":                             "line 2: the operation has no :value",
		"0\t:invoke\t:read\tnil\n0\t:ok\t:read\t[1\n2]":                     "line 2: the row is cut off",
		"0\t:invoke\t:read\tnil\nhello":                                     "line 2: expected a process",
		"{:type :invoke :f :cas :value 1}":                                  "line 1: a cas should have the value [old new]",
		"{:type :invoke :f :raed}":                                          `did you mean "read"?`,
		"{:type :invoke :value []} {:type :invoke :value []}":               "neither has a :process",
		"{:value " + strings.Repeat("[", 1_000_000):                         "nest more than 200 deep",
		"{:value " + strings.Repeat("#a ", 1_000_000):                       "nest more than 200 deep",
		strings.Repeat("#_", 1_000_000):                                     "nest more than 200 deep",
	} {
		if _, err := jepsen.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.90q: want %q, got %v", text, want, err)
		}
	}
}

func TestOtherWorkloadsAreRefusedByName(t *testing.T) {
	for name, text := range map[string]string{
		"broadcast workload":  `{:type :ok :f :read :value [1]} {:type :invoke :f :broadcast :value 2}`,
		"echo workload":       `{:type :invoke :f :echo :value "Please echo 3"}`,
		"unique-ids workload": `{:type :invoke :f :generate :value nil}`,
		"kafka workload":      `{:type :invoke :f :txn :value [[:poll] [:send "9" 1]]}`,
		"queue workload":      `{:type :invoke :f :drain :value []}`,
		"table workload":      "0\t:invoke\t:create-table\t1",
		"sequential workload": `{:type :ok :f :write :value 3} {:type :ok :f :read :value [3 ["3_1" "3_0"]]}`,
		"comments workload":   `{:type :ok :f :write :value [0 3]} {:type :ok :f :read :value [0 #{3}]}`,
		`unknown workload: it has the function "frobnicate"`: `{:type :invoke :f :frobnicate :value [1 2]}`,
	} {
		if h, err := jepsen.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("want %q, got a %s history and %v", name, h.Workload, err)
		}
	}
}

// hugeFile claims a size past the limit, and has no content to read.
type hugeFile struct {
	fs.File
	fs.FileInfo
}

func (f hugeFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f hugeFile) Size() int64                { return jepsen.MaxSize + 1 }

func TestTooLargeIsRefusedUnread(t *testing.T) {
	if _, err := jepsen.Read(hugeFile{}); err == nil || !strings.Contains(err.Error(), "larger than the limit") {
		t.Errorf("got %v", err)
	}
}

func TestAnyStringSurvivesAFile(t *testing.T) {
	key := history.String("\x00\a\t\n\"\\;é😀\u2028\xff\x80\ufffd\x01\xc3")
	rec := history.NewRecorder(history.KeyValue)
	rec.Invoke(0, history.Write(key, key)).OK()
	var text strings.Builder
	if err := jepsen.Write(&text, rec.History()); err != nil {
		t.Fatal(err)
	}
	if h, err := jepsen.Read(strings.NewReader(text.String())); err != nil || h.Ops[0].Steps[0].Key != key {
		t.Errorf("%s came back as %v, %v", &text, h, err)
	}
}

func ExampleWrite() {
	x := history.String("x")
	rec := history.NewRecorder(history.Register)
	rec.Invoke(0, history.Write(x, history.Int(1))) // never answered
	rec.Invoke(0, history.Read(x, history.Value{})).OK(history.Read(x, history.Int(1)))
	if err := jepsen.Write(os.Stdout, rec.History()); err != nil {
		log.Fatal(err)
	}
	// Output:
	// {:index 0, :time 1, :type :invoke, :process 0, :f :write, :value ["x" 1]}
	// {:index 1, :time 1, :type :info, :process 0, :f :write, :value ["x" 1]}
	// {:index 2, :time 2, :type :invoke, :process 1, :f :read, :value ["x" nil]}
	// {:index 3, :time 3, :type :ok, :process 1, :f :read, :value ["x" 1]}
}
