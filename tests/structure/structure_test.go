// Package structure has tests that keep the project's shape: what it exports, and which way imports point.
package structure

import (
	"bytes"
	"flag"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module, root = "github.com/infer/infer", "../.."

var update = flag.Bool("update", false, "rewrite api.txt")

// packages maps each package's folder, relative to the module, to its description.
func packages(t *testing.T) map[string]*build.Package {
	found := map[string]*build.Package{}
	err := fs.WalkDir(os.DirFS(root), ".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if name := entry.Name(); dir != "." && (name == "testdata" || name == "scripts" || name == "tests" || strings.ContainsAny(name[:1], "._")) {
			return fs.SkipDir
		}
		if p, err := build.ImportDir(filepath.Join(root, dir), 0); err == nil && len(p.GoFiles) > 0 {
			found[dir] = p
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// layers is the table of docs/architecture.md. A package imports only from its own row and those below.
var layers = [][]string{
	{"cmd/infer"},
	{"internal/server", "internal/bench"},
	{"."},
	{"internal/tasks"},
	{"internal/generate"},
	{"internal/load/families"},
	{"model"},
	{"internal/load/network"},
	{"internal/generate/loop", "internal/load/family"},
	{"internal/load/source"},
	{"internal/text/tokenizer", "internal/text/chat", "internal/load/hub"},
	{"internal/text/grammar"},
	{"internal/device/gpu"},
	{"internal/device/cpu", "internal/device/vulkan"},
	{"internal/device/nn", "internal/device/attention", "internal/device/kv", "internal/device/budget"},
	{"kernels", "weights"},
	{"internal/device/ukernel"},
	{"internal/device/quant"},
	{"parallel", "tensor"},
	{"internal/load/hub/layout", "internal/cli/console", "internal/text/jsontree", "internal/machine", "internal/mistake", "internal/load/modelfile", "internal/cli/npy", "internal/device/offheap", "internal/cli/texts"},
}

func layerOf(t *testing.T, dir string) int {
	for name := dir; name != "." || dir == "."; name = filepath.ToSlash(filepath.Dir(name)) {
		if i := slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, name) }); i >= 0 {
			return i
		}
	}
	t.Fatalf("%s is in no layer", dir)
	return 0
}

func TestImportsPointDownwards(t *testing.T) {
	for dir, p := range packages(t) {
		for _, path := range p.Imports {
			if rest, ours := strings.CutPrefix(path, module); ours && layerOf(t, filepath.ToSlash(filepath.Clean("."+rest))) < layerOf(t, dir) {
				t.Errorf("%s imports %s, which is above it", dir, path)
			}
		}
	}
}

func TestDevicesKnowNothingOfModelsOrText(t *testing.T) {
	isAbove := regexp.MustCompile(`^` + module + `($|/model/|/internal/(text|load|cli|generate|tasks|server)($|/))`).MatchString
	for dir, p := range packages(t) {
		for _, path := range p.Imports {
			if strings.HasPrefix(dir, "internal/device/") && isAbove(path) {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}

func TestTheRootStaysThin(t *testing.T) {
	lines, testFiles := 0, 0
	for _, path := range glob(t, "*.go") {
		if strings.HasSuffix(path, "_test.go") {
			testFiles++
			continue
		}
		source, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			t.Fatal(err)
		}
		lines += bytes.Count(source, []byte("\n"))
	}
	if lines >= 2000 || testFiles > 8 {
		t.Errorf("the root has %d lines of source and %d test files: move some to internal/ or tests/", lines, testFiles)
	}
}

func TestInternalHasFewFoldersAtItsTop(t *testing.T) {
	folders := glob(t, "internal/[^.]*")
	if len(folders) > 12 {
		t.Errorf("put some of these in a folder together: %q", folders)
	}
}

func glob(t *testing.T, pattern string) []string {
	paths, err := fs.Glob(os.DirFS(root), pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func TestFamiliesSeeOnlyTheSeams(t *testing.T) {
	seams := []string{module + "/internal/load/family", module + "/internal/device/nn", module + "/internal/load/modelfile"}
	for dir, p := range packages(t) {
		for path, places := range p.ImportPos {
			isFamily, isOurs := strings.HasPrefix(path, module+"/model/"), strings.HasPrefix(path, module)
			if isFamily && dir != "internal/load/families" {
				t.Errorf("%s names the family %s", dir, path)
			}
			for _, place := range places {
				if strings.HasPrefix(dir, "model/") && isOurs && !slices.Contains(seams, path) {
					t.Errorf("%s imports %s", place.Filename, path)
				}
			}
		}
	}
}

// This shows each change to the exports for review. Those that the user docs show are a promise: see .ci/apidiff.
func TestTheExportedAPIIsListed(t *testing.T) {
	var lines []string
	for dir, p := range packages(t) {
		for _, name := range p.GoFiles {
			if p.Name == "main" || strings.HasPrefix(dir, "internal") {
				continue
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, declaration := range file.Decls {
				for _, line := range describe(declaration) {
					lines = append(lines, p.Name+": "+line+"\n")
				}
			}
		}
	}
	slices.Sort(lines)
	path, got := filepath.Join(root, "api.txt"), strings.Join(lines, "")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(want), "\r", "") != got {
		t.Errorf("api.txt is out of date (%v): run `go test ./tests/structure -update`, and review the change", err)
	}
}

func describe(declaration ast.Decl) (lines []string) {
	if f, ok := declaration.(*ast.FuncDecl); ok {
		signature := f.Name.Name + strings.TrimPrefix(types.ExprString(f.Type), "func")
		if f.Recv == nil {
			return []string{"func " + signature}
		}
		if receiver := types.ExprString(f.Recv.List[0].Type); ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return []string{"func (" + receiver + ") " + signature}
		}
		return nil
	}
	group := declaration.(*ast.GenDecl)
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				lines = append(lines, group.Tok.String()+" "+name.Name)
			}
		case *ast.TypeSpec:
			fields, isStruct := spec.Type.(*ast.StructType)
			if !isStruct {
				lines = append(lines, "type "+spec.Name.Name+" "+types.ExprString(spec.Type))
				continue
			}
			lines = append(lines, "type "+spec.Name.Name+" struct")
			for _, field := range fields.Fields.List {
				for _, name := range field.Names {
					lines = append(lines, "type "+spec.Name.Name+" struct, "+name.Name+" "+types.ExprString(field.Type))
				}
			}
		}
	}
	return lines
}
