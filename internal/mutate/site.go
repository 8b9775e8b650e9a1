package main

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
)

// An operator is a way to mutate.
type operator string

const (
	negate operator = "negate" // the condition of an if, a for or a case
	drop   operator = "drop"   // a call, an assignment, or the early exit of an if
	shift  operator = "shift"  // < and <= trade places, as do > and >=
)

// A site is one mutant: a piece of a file, and what is done to it.
type site struct {
	// id is a hash of the file, the function, the operator and the text, so edits elsewhere do not change it.
	id       string
	operator operator
	file     string
	line     int
	text     string
	// start and end are offsets in the file. So is comparisonAt, for a shift.
	start, end   int
	comparison   token.Token
	comparisonAt int
}

func (s site) String() string { return fmt.Sprintf("%s:%d: %s %s", s.file, s.line, s.operator, s.text) }

// A finder collects the sites of one file.
type finder struct {
	file      *token.File
	source    []byte
	function  string
	sites     []site
	timesSeen map[string]int
}

func findSites(name string, source []byte) ([]site, error) {
	files := token.NewFileSet()
	tree, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	f := finder{file: files.File(tree.Pos()), source: source, timesSeen: map[string]int{}}
	for _, declaration := range tree.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		f.function = function.Name.Name
		if function.Recv != nil {
			f.function = types.ExprString(function.Recv.List[0].Type) + "." + f.function
		}
		ast.Inspect(function, f.visit)
	}
	return f.sites, nil
}

func (f *finder) visit(node ast.Node) bool {
	if excluded(node) {
		return false
	}
	switch n := node.(type) {
	case *ast.IfStmt:
		f.addCondition(n.Cond)
		f.addEarlyExit(n)
	case *ast.ForStmt:
		f.addCondition(n.Cond)
	case *ast.SwitchStmt:
		f.addCases(n)
	case *ast.BlockStmt:
		f.addStatements(n.List)
	case *ast.CaseClause:
		f.addStatements(n.Body)
	case *ast.BinaryExpr:
		if _, ordered := ties[n.Op]; ordered {
			s := f.add(shift, n)
			s.comparison, s.comparisonAt = n.Op, f.file.Offset(n.OpPos)
		}
	}
	return true
}

// addCondition leaves out one that names a rule, since its negation is a defect of the catalogue.
func (f *finder) addCondition(condition ast.Expr) {
	if condition != nil && !mentions(condition, isRule) && !mentions(condition, isTraced) {
		f.add(negate, condition)
	}
}

func (f *finder) addCases(s *ast.SwitchStmt) {
	if s.Tag != nil {
		return
	}
	for _, clause := range s.Body.List {
		for _, condition := range clause.(*ast.CaseClause).List {
			f.addCondition(condition)
		}
	}
}

// addEarlyExit takes only an if with no else, without whose exit the function still compiles.
func (f *finder) addEarlyExit(s *ast.IfStmt) {
	if s.Else != nil || len(s.Body.List) == 0 {
		return
	}
	switch last := s.Body.List[len(s.Body.List)-1]; last.(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		f.add(drop, last)
	}
}

func (f *finder) addStatements(statements []ast.Stmt) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.ExprStmt, *ast.IncDecStmt:
			if !excluded(s) {
				f.add(drop, s)
			}
		case *ast.AssignStmt:
			if s.Tok != token.DEFINE {
				f.add(drop, s)
			}
		}
	}
}

func (f *finder) add(op operator, node ast.Node) *site {
	s := site{operator: op, file: f.file.Name(), line: f.file.Line(node.Pos()), start: f.file.Offset(node.Pos()), end: f.file.Offset(node.End())}
	s.text = strings.Join(strings.Fields(string(f.source[s.start:s.end])), " ")
	identity := fmt.Sprintln(s.file, f.function, op, s.text)
	f.timesSeen[identity]++
	hash := sha256.Sum256(fmt.Append(nil, identity, f.timesSeen[identity]))
	s.id = fmt.Sprintf("%.4x", hash[:])
	f.sites = append(f.sites, s)
	return &f.sites[len(f.sites)-1]
}
