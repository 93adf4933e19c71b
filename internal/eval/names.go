package eval

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// formats maps the extensions that people give a file to the one that ours has.
var formats = map[string]string{
	".yml": ".yaml", ".json": ".yaml", ".jsonc": ".yaml", ".jsonl": ".yaml", ".toml": ".yaml",
	".markdown": ".md", ".mdx": ".md", ".txt": ".md",
}

// gist is what is left of a file's name without letter case, punctuation, a plural, the choice of
// extension, a .config before it, or the .txt that some editors add.
// "Check.yml" and "checks.yaml" have the same gist.
func gist(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	if bare, added := strings.CutSuffix(name, ".txt"); added && path.Ext(bare) != "" {
		name = bare
	}
	name = strings.Replace(strings.TrimPrefix(name, "."), ".config.", ".", 1)
	extension := path.Ext(name)
	stem := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, strings.TrimSuffix(name, extension))
	if ours, known := formats[extension]; known {
		extension = ours
	}
	return strings.TrimSuffix(stem, "s") + extension
}

// lookalikes lists the entries that are nearly called name.
func lookalikes(entries []fs.DirEntry, name string) (names []string) {
	for _, entry := range entries {
		if entry.Name() != name && gist(entry.Name()) == gist(name) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// checkEntries refuses what was probably meant as one of names in dir, and would be passed over in
// silence: an entry of nearly that name, or a link that leads nowhere. shown is what messages call dir.
func checkEntries(fsys fs.FS, dir, shown string, entries []fs.DirEntry, names ...string) error {
	var errs []error
	for _, name := range names {
		listed := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
		_, err := fs.Stat(fsys, path.Join(dir, name))
		missing := errors.Is(err, fs.ErrNotExist)
		if listed && missing {
			errs = append(errs, brokenLink(filepath.Join(shown, name)))
		}
		for _, other := range lookalikes(entries, name) {
			twin := strings.EqualFold(other, name) || strings.EqualFold(other, strings.Replace(name, ".yaml", ".yml", 1))
			if missing {
				errs = append(errs, fmt.Errorf("%s: pgtrial reads only the name %s; rename it", filepath.Join(shown, other), name))
			} else if listed && twin {
				errs = append(errs, fmt.Errorf("%s: pgtrial reads only %s, which is beside it; keep one of the two",
					filepath.Join(shown, other), name))
			}
		}
	}
	return errors.Join(errs...)
}

func brokenLink(shown string) error { return fmt.Errorf("%s: it is a link that leads nowhere", shown) }

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(name)))
}
