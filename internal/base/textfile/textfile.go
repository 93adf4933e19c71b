// Package textfile turns a file that a person saved into plain UTF-8 text, so
// that the editor and the system that wrote it change nothing.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Read returns the decoded text of name in fsys. A file of more than limit
// bytes is an error. Errors call the file shown.
func Read(fsys fs.FS, name, shown string, limit int64) (string, error) {
	raw, err := readAtMost(fsys, name, limit+1)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return "", fmt.Errorf("%s: %w", shown, err)
	}
	if int64(len(raw)) > limit {
		return "", fmt.Errorf("%s: the file is larger than the limit of %d bytes", shown, limit)
	}
	return Decode(shown, raw)
}

func readAtMost(fsys fs.FS, name string, n int64) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, n))
}

// Decode accepts UTF-8, and UTF-16 with a byte order mark, which is what a
// PowerShell redirection writes. It drops the mark and makes every line end in
// "\n". Any other encoding is an error: guessing one would change the data.
func Decode(shown string, raw []byte) (string, error) {
	if bytes.HasPrefix(raw, []byte{0xff, 0xfe}) || bytes.HasPrefix(raw, []byte{0xfe, 0xff}) {
		order := unicode.LittleEndian
		if raw[0] == 0xfe {
			order = unicode.BigEndian
		}
		wide := unicode.UTF16(order, unicode.IgnoreBOM)
		decoded, err := wide.NewDecoder().Bytes(raw)
		// The decoder puts a mark in place of what it cannot read, and says nothing.
		if again, _ := wide.NewEncoder().Bytes(decoded); err != nil || !bytes.Equal(again, raw) {
			return "", fmt.Errorf("%s:%d: the file starts as UTF-16, and is cut or damaged; save it as UTF-8",
				shown, Line(string(decoded), bytes.IndexRune(decoded, utf8.RuneError)))
		}
		raw = decoded
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(raw), "\ufeff"), "\r\n", "\n")
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	for i, r := range text {
		switch {
		case r == 0:
			return "", fmt.Errorf("%s:%d: the file holds a NUL byte; save it as UTF-8 text", shown, Line(text, i))
		case r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"):
			return "", fmt.Errorf("%s:%d: byte 0x%02x is not UTF-8; save the file as UTF-8", shown, Line(text, i), text[i])
		}
	}
	return text, nil
}

// Line returns the number, from 1, of the line that holds the byte at offset.
func Line(text string, offset int) int {
	return 1 + strings.Count(text[:max(0, min(offset, len(text)))], "\n")
}
