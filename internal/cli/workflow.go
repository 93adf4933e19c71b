package cli

import (
	"fmt"
	"io"
	"sync"
)

// The ways to write a character so that the reader of a format still gets it.
const (
	jsonEscape = `\u%04x`
	xmlEscape  = "&#%d;"
)

// noCommands keeps what is written from being a workflow command of GitHub Actions, whose runner
// obeys "::name::" at the start of a line and "##[name]" anywhere in one. Such text can come from
// an agent, or from a row. The last character of each opening is written in the given escape.
//
// It is always on, because a container within a job cannot tell that it is in one.
func noCommands(to io.Writer, escape string) io.Writer {
	return &commandEscaper{to: to, escape: escape}
}

type commandEscaper struct {
	to     io.Writer
	escape string

	mu       sync.Mutex
	visible  int  // characters on this line, less spaces
	previous byte // the last of them, or a space after it
	hashes   int  // in a row, up to here
}

func (e *commandEscaper) Write(text []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	out := make([]byte, 0, len(text))
	for _, c := range text {
		if c == '[' && e.hashes >= 2 || c == ':' && e.visible == 1 && e.previous == ':' {
			out = fmt.Appendf(out, e.escape, c)
		} else {
			out = append(out, c)
		}
		e.advance(c)
	}
	if _, err := e.to.Write(out); err != nil {
		return 0, err
	}
	return len(text), nil
}

func (e *commandEscaper) advance(c byte) {
	const colour = 0x1b // only our own text has it
	switch {
	case c == '\n' || c == '\r':
		e.visible, e.previous, e.hashes = 0, 0, 0
	case c == ' ' || c == '\t':
		e.previous, e.hashes = c, 0
	case c >= 0x7f || c < ' ' && c != colour:
		// The runner trims Unicode's spaces, and compares in a way that ignores invisible characters.
	case c == '#':
		e.visible, e.previous, e.hashes = e.visible+1, c, e.hashes+1
	default:
		e.visible, e.previous, e.hashes = e.visible+1, c, 0
	}
}
