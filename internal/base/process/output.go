package process

import (
	"fmt"
	"strings"
)

// Output keeps the start and the end of what a program writes.
type Output struct {
	Head, Tail int // how many bytes of each

	head, tail []byte
	total      int
}

func (o *Output) Write(p []byte) (int, error) {
	o.total += len(p)
	n := min(len(p), o.Head-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail) > 2*o.Tail {
		o.tail = o.tail[:copy(o.tail, o.tail[len(o.tail)-o.Tail:])]
	}
	return len(p), nil
}

// Cut reports whether anything was left out.
func (o *Output) Cut() bool { return o.total > o.Head+o.Tail }

// String is valid UTF-8, and says where something was left out.
func (o *Output) String() string {
	gap := ""
	if o.Cut() {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", o.total-o.Head-o.Tail)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail[max(0, len(o.tail)-o.Tail):]), "\uFFFD")
}

// LastWords returns "; its stderr ends: ..." for the end of an error message, or "" if nothing was written.
func (o *Output) LastWords() string {
	text := strings.TrimSpace(o.String())
	if o.Cut() && o.Head == 0 { // the first word may be the end of a secret, which could not be recognised and removed
		notice, rest, _ := strings.Cut(text, "\n")
		if i := strings.IndexAny(rest, " \n"); i >= 0 {
			text = notice + rest[i:]
		}
	}
	if text != "" {
		return "; its stderr ends: " + text
	}
	return ""
}
