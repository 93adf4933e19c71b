// Package manual_test holds the README and the docs to the code.
package manual_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var repository = os.DirFS("../..")

// files lists the repository's own files with an ending. Test data and the library's evals are not ours to hold to a rule.
func files(t *testing.T, ending string) (found []string) {
	t.Helper()
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path.Dir(name) == "evals" ||
			slices.Contains([]string{".git", "node_modules", "testdata", "reports"}, entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(name, ending):
			found = append(found, name)
		}
		return nil
	})
	if err != nil || found == nil {
		t.Fatalf("no %s file was found: %v", ending, err)
	}
	return found
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// firstColumn lists the names in the first column of a page's table.
func firstColumn(t *testing.T, page, header string) (names []string) {
	_, table, _ := strings.Cut(read(t, page), header+"\n")
	table, _, _ = strings.Cut(table, "\n\n")
	for row := range strings.Lines(table) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			names = append(names, name[1])
		}
	}
	return names
}

func TestTheTableHasEveryFolder(t *testing.T) {
	entries, err := fs.ReadDir(repository, "internal")
	var folders []string
	for _, entry := range entries {
		folders = append(folders, entry.Name())
	}
	listed := firstColumn(t, "docs/architecture.md", "| folder | job |")
	if slices.Sort(listed); err != nil || !slices.Equal(listed, folders) {
		t.Errorf("the table has %q, and internal has %q: %v", listed, folders, err)
	}
}

func TestTheExampleKindIsTheOneThatIsTested(t *testing.T) {
	_, code, found := strings.Cut(read(t, "internal/check/kind_extension_test.go"), "func init()")
	if !found || !strings.Contains(read(t, "docs/architecture.md"), "func init()"+code+"```") {
		t.Error("docs/architecture.md does not show the code of kind_extension_test.go")
	}
}

func TestImportsPointDownTheTable(t *testing.T) {
	table := firstColumn(t, "docs/internals.md", "| package | job |")
	// A package that is not listed stands where the one above it does.
	place := func(dir string) int {
		for dir = strings.TrimPrefix(dir, "internal/"); dir != "."; dir = path.Dir(dir) {
			if i := slices.Index(table, dir); i >= 0 {
				return i
			}
		}
		return -1
	}
	found := map[int]bool{}
	for _, name := range files(t, ".go") {
		dir := path.Dir(name)
		if found[place(dir)] = true; place(dir) < 0 {
			t.Errorf("%s is in no package of the table", name)
		}
		if strings.HasSuffix(name, "_test.go") || strings.HasSuffix(dir, "test") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			quoted, _ := strconv.Unquote(spec.Path.Value)
			if imported, ours := strings.CutPrefix(quoted, "pgtrial/"); ours && place(imported) < place(dir) {
				t.Errorf("%s imports %s, which comes before it in the table", name, imported)
			}
		}
	}
	for i, name := range table {
		if !found[i] {
			t.Errorf("the table has %s, and there is no such package", name)
		}
	}
}
