package textfile

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestRead(t *testing.T) {
	for _, tc := range []struct{ name, raw, want, wantErr string }{
		{name: "plain", raw: "a\né\n", want: "a\né\n"},
		{name: "BOM and CRLF", raw: "\xef\xbb\xbfa\r\nb\r\n", want: "a\nb\n"},
		{name: "CR alone", raw: "a\rb\r", want: "a\nb\n"},
		{name: "CR inside a line is data", raw: "a\rb\n", want: "a\rb\n"},
		{name: "UTF-16LE", raw: "\xff\xfea\x00\r\x00\n\x00\xe9\x00", want: "a\né"},
		{name: "UTF-16BE", raw: "\xfe\xff\x00a", want: "a"},
		{name: "a real replacement character", raw: "\ufffd", want: "\ufffd"},
		{name: "Latin-1", raw: "a\ncaf\xe9", wantErr: "shown:2: byte 0xe9 is not UTF-8"},
		{name: "NUL", raw: "a\n\n\x00", wantErr: "shown:3: the file holds a NUL byte"},
		{name: "too large", raw: strings.Repeat("x", 17), wantErr: "shown: the file is larger than the limit of 16 bytes"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := Read(fstest.MapFS{"f": {Data: []byte(tc.raw)}}, "f", "shown", 16)
			if (err != nil) != (tc.wantErr != "") || err != nil && !strings.HasPrefix(err.Error(), tc.wantErr) {
				t.Fatalf("error = %v, want %q", err, tc.wantErr)
			}
			if got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
