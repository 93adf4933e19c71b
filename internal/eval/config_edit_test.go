package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func intend(id string) Setting { return Setting{[]string{"access", "intended", id}, "Meant."} }

func TestEditConfigSavesAsTheUsersEditorDid(t *testing.T) {
	wide := func(order unicode.Endianness, text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	const added, windows = "access:\n  intended:\n    read:a: Meant.\n", "access:\r\n  intended:\r\n    read:a: Meant.\r\n"
	for name, c := range map[string][2]string{
		"empty":      {"", added},
		"CRLF":       {"# é\r\nproject: a\r\n", "# é\r\nproject: a\r\n" + windows},
		"CR":         {"project: a\r", "project: a\raccess:\r  intended:\r    read:a: Meant.\r"},
		"mixed":      {"# a\r\n# b\n# a\r\n", "# a\r\n# b\n# a\r\n" + windows},
		"BOM":        {"\ufeffproject: a", "\ufeffproject: a\n" + added},
		"only a BOM": {"\ufeff", "\ufeff" + added},
		"UTF-16":     {wide(unicode.LittleEndian, "# é\r\n"), wide(unicode.LittleEndian, "# é\r\n"+windows)},
		"UTF-16BE":   {wide(unicode.BigEndian, "# é\n"), wide(unicode.BigEndian, "# é\n"+added)},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, ConfigFile)
		if err := os.WriteFile(path, []byte(c[0]), 0o644); err != nil {
			t.Fatal(err)
		}
		err := EditConfig(dir, intend("read:a"))
		if got, _ := os.ReadFile(path); string(got) != c[1] {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c[1])
		}
	}
}

func TestEditConfigKeepsALinkAndItsPermissions(t *testing.T) {
	dir, target := t.TempDir(), filepath.Join(t.TempDir(), "shared.yaml")
	if err := os.WriteFile(target, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, filepath.Join(dir, ConfigFile)); err != nil {
		t.Fatal(err)
	}
	if err := EditConfig(dir, intend("read:a")); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(target); err != nil || info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("the link's target is %+v, %v", info, err)
	}
}

func TestEditConfigWritesAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	if err := EditConfig(dir, intend("read:a"), Setting{[]string{"unknown"}, 1}); err == nil {
		t.Error("a file that would not load was written")
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestEditsAtOnceLoseNothing(t *testing.T) {
	dir := t.TempDir()
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			if err := EditConfig(dir, intend(fmt.Sprint("read:", i))); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if config, err := ReadConfig(dir); err != nil || len(config.Access.Intended) != 8 {
		t.Errorf("got %v and %v", config.Access.Intended, err)
	}
}
