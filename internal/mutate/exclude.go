package main

import (
	"go/ast"
	"go/token"
	"reflect"
	"slices"
	"strings"

	"github.com/txnsim/txnsim/txn"
)

// protocol lists the packages that are mutated.
var protocol = []string{"txn/mvcc", "txn/scheduler", "txn/lockwait", "txn/deadlock", "txn/client", "memlock", "node/store", "node/pd"}

// These files serve the checkers and the end of a run, and are no part of the protocol.
var observerFiles = []string{"view.go", "final_pass.go"}

// observers are the functions that only name, trace or assert something. So is any whose name starts with "trace".
var observers = []string{
	"String", "Label", "Summarize", "Touches", "CausedBy", "causedBy", "Acknowledges", "describe", "Leftover",
	"Hit", "HitFrom", "hit", "reach", "Emit", "emit", "meetHole", "Answered", "panic",
}

func isObserver(function string) bool {
	return slices.Contains(observers, function) || strings.HasPrefix(function, "trace")
}

// excluded reports whether nothing in a node is protocol: it only observes, or runs only in a traced run or under a defect.
func excluded(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.FuncDecl:
		return isObserver(n.Name.Name)
	case *ast.CallExpr:
		return isObserver(lastName(n.Fun))
	case *ast.ExprStmt:
		return excluded(n.X)
	case *ast.BlockStmt:
		return len(n.List) > 0 && !slices.ContainsFunc(n.List, func(s ast.Stmt) bool { return !excluded(s) })
	case *ast.IfStmt:
		return (needsDefect(n.Cond) || mentions(n.Cond, isTraced) || excluded(n.Body)) && (n.Else == nil || excluded(n.Else))
	case *ast.ForStmt:
		return excluded(n.Body)
	case *ast.RangeStmt:
		return excluded(n.Body)
	case *ast.CaseClause:
		return len(n.List) == 1 && needsDefect(n.List[0])
	}
	return false
}

// needsDefect reports whether a condition holds only while a defect has turned a rule off.
func needsDefect(condition ast.Expr) bool {
	switch c := ast.Unparen(condition).(type) {
	case *ast.UnaryExpr:
		return c.Op == token.NOT && isRule(lastName(c.X))
	case *ast.BinaryExpr:
		return c.Op == token.LAND && (needsDefect(c.X) || needsDefect(c.Y))
	}
	return false
}

// isRule reports whether a name is that of a rule which a defect turns off. The embedded variants are not.
func isRule(name string) bool {
	field, found := reflect.TypeFor[txn.Rules]().FieldByName(name)
	return found && len(field.Index) == 1
}

func isTraced(name string) bool { return name == "Traced" }

func mentions(node ast.Node, matches func(name string) bool) bool {
	for inner := range ast.Preorder(node) {
		if name, ok := inner.(*ast.Ident); ok && matches(name.Name) {
			return true
		}
	}
	return false
}

func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}
