package textfile

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Recode returns text, an edited copy of what Decode made of raw, as the same editor would have saved it: in raw's
// encoding, with its byte order mark and its line ends. Where those are mixed, the lines that were there keep their own.
func Recode(raw []byte, text string) ([]byte, error) {
	for mark, order := range map[string]unicode.Endianness{"\xff\xfe": unicode.LittleEndian, "\xfe\xff": unicode.BigEndian} {
		if wide := unicode.UTF16(order, unicode.IgnoreBOM); bytes.HasPrefix(raw, []byte(mark)) {
			narrow, err := wide.NewDecoder().Bytes(raw)
			if err != nil {
				return nil, err
			}
			return wide.NewEncoder().Bytes([]byte(withLineEnds(string(narrow), text)))
		}
	}
	return []byte(withLineEnds(string(raw), text)), nil
}

func withLineEnds(old, text string) string {
	var b strings.Builder
	old, marked := strings.CutPrefix(old, "\ufeff")
	if marked {
		b.WriteString("\ufeff")
	}
	end := "\n"
	if strings.Contains(old, "\r") && !strings.Contains(old, "\n") {
		end = "\r"
	} else if 2*strings.Count(old, "\r\n") > strings.Count(old, "\n") {
		end = "\r\n"
	}
	ends := map[string][]string{} // of the old lines that have each text, in order
	for line := range strings.Lines(old) {
		if bare, ended := strings.CutSuffix(line, "\n"); ended {
			bare = strings.TrimSuffix(bare, "\r")
			ends[bare] = append(ends[bare], line[len(bare):])
		}
	}
	for line := range strings.Lines(text) {
		bare, ended := strings.CutSuffix(line, "\n")
		if b.WriteString(bare); len(ends[bare]) > 0 && ended {
			b.WriteString(ends[bare][0])
			ends[bare] = slices.Delete(ends[bare], 0, 1)
		} else if ended {
			b.WriteString(end)
		}
	}
	return b.String()
}

// Replace writes a file whole or not at all. It follows a link, keeps the permissions, and refuses a read-only file.
func Replace(path string, content []byte) (err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = fmt.Errorf("writing %s: %w", path, pathErr.Err)
		}
	}()
	target := path
	var old fs.FileInfo
	if _, err := os.Lstat(path); err == nil {
		if target, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		f, err := os.OpenFile(target, os.O_WRONLY, 0) // a rename would ask only for the folder's permission
		if err != nil {
			return err
		}
		old, err = f.Stat()
		if err = cmp.Or(err, f.Close()); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(filepath.Join(filepath.Dir(target), ".pgtrial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if old != nil {
		err = f.Chmod(old.Mode().Perm())
	}
	_, failure := f.Write(content)
	if err = cmp.Or(err, failure, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), target)
}
