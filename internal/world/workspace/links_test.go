package workspace_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"pgtrial/internal/world/workspace"
)

// An agent with a shell can make links. None is followed out.
func TestALinkOutOfTheWorkspaceIsRefused(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	secret := filepath.Join(outside, "secret")
	dir, err := workspace.New(workspace.Files{"own": workspace.NewFile("own")})
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	link := func(target, name string) error { return os.Symlink(target, filepath.Join(dir.Path, name)) }
	if err := errors.Join(os.WriteFile(secret, []byte("hush"), 0o644), link(secret, "file"), link(outside, "folder"),
		link("..", "up"), link("own", "within")); err != nil {
		t.Fatal(err)
	}

	for _, name := range []string{"file", "folder/secret", "folder/new", "up/new"} {
		_, readErr := fs.ReadFile(dir.FS(), name)
		for _, err := range []error{workspace.Explain(readErr), dir.Write(name, "x"), workspace.Vet(dir.FS(), name)} {
			if !errors.Is(err, workspace.ErrOutside) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	if err := dir.Remove("folder/secret"); !errors.Is(err, workspace.ErrOutside) {
		t.Errorf("removing: %v", err)
	}
	for _, f := range workspace.Changes(nil, dir.FS()) {
		if inside := f.Path == "own" || f.Path == "within"; inside != (f.Text == "own") || inside != (f.Omitted == "") {
			t.Errorf("recorded as %+v", f)
		}
	}
	if text, err := os.ReadFile(secret); string(text) != "hush" {
		t.Errorf("outside: %q, %v", text, err)
	}
}
