package textfile

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"
)

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		"a\r\nb", "a\rb", "\ufeffé😀", "\xff\xfea\x00", "\xfe\xff\x00a", "caf\xe9", "a\x00", "\xff\xfe\x00\xd8a\x00", "\xff\xfea\x00b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		text, err := Decode("f", []byte(raw))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			t.Fatalf("got %q", text)
		}
		// The mark for an unreadable character may only be passed on, and never put in.
		if had := strings.Contains(raw, "\ufffd") || strings.Contains(raw, "\xfd\xff") ||
			strings.Contains(raw, "\xff\xfd"); !had && strings.Contains(text, "\ufffd") {
			t.Fatalf("data was changed to %q", text)
		}
		if !utf8.ValidString(raw) || strings.HasPrefix(raw, "\ufeff") {
			return
		}
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			var wide []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + raw)) {
				wide = order.AppendUint16(wide, unit)
			}
			if same, err := Decode("f", wide); err != nil || same != text {
				t.Fatalf("as UTF-16 it is %q (%v), and as UTF-8 %q", same, err, text)
			}
		}
	})
}
