package bundle_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"pgtrial/internal/run/remote/bundle"
)

func TestOnlyWhatWasReadIsKept(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := errors.Join(
		os.MkdirAll(at("app/empty"), 0o755), os.WriteFile(at("app/run.sh"), []byte("script"), 0o755),
		os.WriteFile(at("app/.env"), []byte("key"), 0o644),
		os.WriteFile(at("other"), []byte("linked"), 0o644), os.Symlink("../other", at("app/link")), os.Symlink("nowhere", at("app/broken")),
	); err != nil {
		t.Fatal(err)
	}
	r := &bundle.Recorder{From: os.DirFS(dir), Files: bundle.Files{}}
	_, listErr := fs.ReadDir(r, "app")
	_, scriptErr := fs.ReadFile(r, "app/run.sh")
	_, linkErr := fs.ReadFile(r, "app/link")
	if err := errors.Join(listErr, scriptErr, linkErr); err != nil {
		t.Fatal(err)
	}
	want := bundle.Files{
		"app": {Folder: true, Executable: true}, "app/empty": {Folder: true, Executable: true}, "app/.env": {},
		"app/run.sh": {Data: []byte("script"), Executable: true}, "app/link": {Data: []byte("linked")},
	}
	if diff := cmp.Diff(want, r.Files); diff != "" {
		t.Error(diff)
	}
}

func TestANameThatLeadsOutIsRefused(t *testing.T) {
	for _, name := range []string{"../up", "/root", "a/../../up", ""} {
		if _, err := (bundle.Files{name: {}}).FS(); !strings.Contains(fmt.Sprint(err), "is not a path within") {
			t.Errorf("%q was taken: %v", name, err)
		}
	}
}
