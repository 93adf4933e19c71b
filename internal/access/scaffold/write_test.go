package scaffold

import (
	"context"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// tree returns the text of each file below the current folder, and "/" for each folder.
func tree(t *testing.T) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(path string, entry fs.DirEntry, err error) error {
		if found[path] = "/"; err == nil && !entry.IsDir() {
			text, err := os.ReadFile(path)
			found[path] = string(text)
			return err
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	delete(found, ".")
	return found
}

func TestWriteMakesAllOrNothing(t *testing.T) {
	long := strings.Repeat("x", 2<<20)
	files := []File{{"pgtrial.yaml", "a"}, {"evals/access/checks.yaml", "b"}, {"evals/tasks.yaml", long}, {"seed.sql", "c"}}
	for name, c := range map[string]struct {
		mine        string // a file of the user's
		interrupted bool
		fileLimit   uint64
		wantErr     string
	}{
		"room for all": {mine: "notes.txt"},
		"a write is cut short": {mine: "notes.txt", fileLimit: 1 << 20,
			wantErr: "writing evals/tasks.yaml: file too large; nothing was written"},
		"interrupted":             {mine: "notes.txt", interrupted: true, wantErr: "context canceled"},
		"the last name is taken":  {mine: "seed.sql", wantErr: "seed.sql: file exists"},
		"a folder's name is used": {mine: "evals", wantErr: "not a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must := func(err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			must(os.WriteFile(c.mine, []byte("mine"), 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if c.interrupted {
				cancel()
			}
			var usual syscall.Rlimit
			must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
			if c.fileLimit > 0 { // as a full disk does, this fails a write part of the way through
				signal.Ignore(syscall.SIGXFSZ)
				must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: c.fileLimit, Max: usual.Max}))
			}
			err := Write(ctx, files)
			must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

			want := map[string]string{c.mine: "mine"}
			if c.wantErr == "" {
				must(err)
				want["evals"], want["evals/access"] = "/", "/"
				for _, f := range files {
					want[f.Path] = f.Text
				}
			} else if err == nil || !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("got the error %v, want %q", err, c.wantErr)
			}
			if diff := cmp.Diff(want, tree(t)); diff != "" {
				t.Errorf("files (-want +got):\n%.2000s", diff)
			}
		})
	}
}
