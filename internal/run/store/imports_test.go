package store_test

import (
	"go/build"
	"slices"
	"strings"
	"testing"
)

// ourDependencies lists the packages of internal/ that one of them imports, directly or not.
func ourDependencies(t *testing.T, name string) (all []string) {
	t.Helper()
	pkg, err := build.ImportDir("../../"+name, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if strings.HasPrefix(path, "pgtrial/") {
			path = strings.TrimPrefix(path, "pgtrial/internal/")
			all = append(append(all, path), ourDependencies(t, path)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// What is stored must not change when the rest of the code does.
func TestStoredFormatsDependOnLittle(t *testing.T) {
	for name, allowed := range map[string][]string{"run/store": {"record", "base"}, "record": {"record"}} {
		found := ourDependencies(t, name)
		if len(found) > 6 {
			t.Errorf("%s depends on more than six of our packages: %v", name, found)
		}
		for _, path := range found {
			if folder, _, _ := strings.Cut(path, "/"); !slices.Contains(allowed, folder) {
				t.Errorf("%s depends on %s", name, path)
			}
		}
	}
}
