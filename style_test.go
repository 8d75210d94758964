package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// These tests hold the rules of style that no linter has.

const maxFilesInPackage = 22

func goFiles(t *testing.T) []string {
	t.Helper()
	var paths []string
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "testdata") {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func TestHeadersHideNoWork(t *testing.T) {
	files := token.NewFileSet()
	for _, path := range goFiles(t) {
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			statement := headerStatement(node)
			if statement != nil && !onlyDeclares(statement) {
				t.Errorf("%s: move this statement out of the header; only := and err = belong there", files.Position(statement.Pos()))
			}
		}
	}
}

func headerStatement(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	case *ast.TypeSwitchStmt:
		return node.Init
	}
	return nil
}

func onlyDeclares(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	if assignment.Tok == token.DEFINE {
		return true
	}
	for _, target := range assignment.Lhs {
		name, ok := target.(*ast.Ident)
		if !ok || (name.Name != "err" && name.Name != "_") {
			return false
		}
	}
	return true
}

func TestPackagesStaySmall(t *testing.T) {
	counts := map[string]int{}
	for _, path := range goFiles(t) {
		if !strings.HasSuffix(path, "_test.go") {
			counts[filepath.Dir(path)]++
		}
	}
	for dir, count := range counts {
		if count > maxFilesInPackage {
			t.Errorf("%s has %d source files; move a job into a package of its own", dir, count)
		}
	}
}

// A new kind of subject must need no change to the driver or to a rollout.
func TestTheDriverAndTheRolloutNeverAskWhatKindOfPoolTheyHave(t *testing.T) {
	asks := regexp.MustCompile(`\.Karpenter\b|(ool|ubject|nown)\.ID [=!]= ""|\.Kind\(\)|model\.Subject[A-Z]`)
	for _, path := range goFiles(t) {
		folder := filepath.ToSlash(filepath.Dir(path))
		if (folder != "internal/upgrade/driver" && folder != "internal/rollout") || strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, err := os.ReadFile(path)
		if found := asks.Find(text); found != nil || err != nil {
			t.Errorf("%s has %q (%v); let package subject or sequence answer that", path, found, err)
		}
	}
}

// Installed as a plugin, the program is `kubectl poolguard`. The examples in the help are rewritten as it starts.
func TestPrintedCommandsBeginWithTheProgramsName(t *testing.T) {
	const verbs = "status|clusters|explain|nodes|timeline|check|preflight|forecast|watch|history|report|serve|upgrade|resume|abort|" +
		"freeze|thaw|scale|cordon|uncordon|drain|replace|migrate|rollback|rollout|demo|init|doctor"
	command, files := regexp.MustCompile("`poolguard[ `]|\\bpoolguard ("+verbs+")\\b"), token.NewFileSet()
	for _, path := range goFiles(t) {
		if strings.HasSuffix(path, "_test.go") || strings.HasPrefix(filepath.ToSlash(path), "internal/sim/") {
			continue
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if text, isLiteral := node.(*ast.BasicLit); isLiteral && command.MatchString(text.Value[1:]) {
				t.Errorf("%s: begin this command with model.Program", files.Position(text.Pos()))
			}
			field, isField := node.(*ast.KeyValueExpr)
			return !isField || types.ExprString(field.Key) != "Example"
		})
	}
}
