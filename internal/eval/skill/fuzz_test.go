package skill

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{
		"name: a\ndescription: >\n  b\n  c\nmore: {x: [1]}", "name: ../a\ndescription: b", "name: &a a\ndescription: *a",
		"name: [", "name: \"a\\0\\nb\"\ndescription: b",
	} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, front string) {
		if err := os.WriteFile(filepath.Join(dir, File), []byte("---\n"+front+"\n---\nDo it."), 0o600); err != nil {
			t.Fatal(err)
		}
		skills, err := Find(dir, 1<<20)
		if err != nil {
			if !strings.HasPrefix(err.Error(), dir) {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		// The name becomes a folder in an agent's home, and a line of its prompt.
		name, listing := skills[0].Name, (&Skills{All: skills}).Listing()
		if !filepath.IsLocal(name) || filepath.Base(name) != name || strings.ContainsRune(name, 0) || strings.Count(listing, "\n") != 1 {
			t.Fatalf("the name is %q, and the listing %q", name, listing)
		}
	})
}
