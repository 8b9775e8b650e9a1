package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const switchPackage = "github.com/txnsim/txnsim/internal/mutate/mutant"

// ties says, for each comparison, how equal values must compare for it to give the other answer.
var ties = map[token.Token]int{token.LSS: -1, token.LEQ: 1, token.GTR: 1, token.GEQ: -1}

// An edit puts text in the place of some bytes of a file. None adds a line, so a panic names the true one.
type edit struct {
	at, removes int
	text        string
	// order sorts the edits at one offset, so that nested sites open from the outside in, and close from the inside out.
	order int
}

// edits returns what puts the site behind the switch of mutant n.
func (s site) edits(n int) []edit {
	size := 2 * (s.end - s.start)
	if s.operator == negate {
		size++ // A condition can be one comparison, which is then the inner site.
	}
	around := func(before, after string) []edit {
		return []edit{{at: s.start, text: before, order: -size}, {at: s.end, text: after, order: size}}
	}
	switch s.operator {
	case negate:
		return around(fmt.Sprintf("(mutant.On(%d) != (", n), "))")
	case drop:
		return around(fmt.Sprintf("if !mutant.On(%d) { ", n), " }")
	default:
		comma := edit{at: s.comparisonAt, removes: len(s.comparison.String()), text: ",", order: size + 2}
		return append(around(fmt.Sprintf("(mutant.Compare(%d, %d, ", n, ties[s.comparison]), fmt.Sprintf(") %s 0)", s.comparison)), comma)
	}
}

func rewrite(source []byte, edits []edit) ([]byte, error) {
	header, err := parser.ParseFile(token.NewFileSet(), "", source, parser.PackageClauseOnly)
	if err != nil {
		return nil, err
	}
	edits = append(edits, edit{at: int(header.Name.End() - header.FileStart), text: fmt.Sprintf("; import %q", switchPackage)})
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.order, b.order)) })
	var mutated bytes.Buffer
	copied := 0
	for _, e := range edits {
		mutated.Write(source[copied:e.at])
		mutated.WriteString(e.text)
		copied = e.at + e.removes
	}
	mutated.Write(source[copied:])
	return mutated.Bytes(), nil
}

// build compiles a main package with every site behind its switch, and returns the program, which is in scratch.
// The mutant of sites[i] has the number i+1. No file of the tree is changed.
func build(sites []site, mainPackage, scratch string) (program string, err error) {
	edits := map[string][]edit{}
	for i, s := range sites {
		edits[s.file] = append(edits[s.file], s.edits(i+1)...)
	}
	replace := map[string]string{}
	for file := range edits {
		source, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		mutated, err := rewrite(source, edits[file])
		if err != nil {
			return "", err
		}
		replace[file] = filepath.Join(scratch, strings.ReplaceAll(file, "/", "_"))
		if err := os.WriteFile(replace[file], mutated, 0o600); err != nil {
			return "", err
		}
	}
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": replace}) // Strings always encode.
	overlayFile, program := filepath.Join(scratch, "overlay.json"), filepath.Join(scratch, "runner")
	if err := os.WriteFile(overlayFile, overlay, 0o600); err != nil {
		return "", err
	}
	output, err := exec.Command("go", "build", "-overlay", overlayFile, "-o", program, mainPackage).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the mutants: %w\n%s", err, output)
	}
	return program, nil
}
