package functions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/record/table"
)

// console reads a worker's output: the loader's marks, and the function's messages.
type console struct {
	log    func(level, event, message string)
	ready  func()
	folder string // is left out of stack traces

	started, serving bool // the loader has run; the function has given it a handler

	line    []byte
	level   string // of the message that is being read; empty between messages
	message []byte
	last    string // the latest error, or else what Deno itself has written since
	stray   bool   // last is Deno's own
}

const messageBytes = 10_000

var levels = map[string]string{"log": "info", "info": "info", "debug": "debug", "warn": "warning", "error": "error"}

func (c *console) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		c.line = append(c.line, line[:min(len(line), messageBytes-len(c.line))]...)
		if line[len(line)-1] == '\n' {
			c.flush()
		}
	}
	return len(p), nil
}

// flush takes what has been written as a whole line.
func (c *console) flush() {
	line := strings.ReplaceAll(strings.TrimSuffix(string(c.line), "\n"), c.folder, "file://")
	c.line = c.line[:0]
	word, marked := strings.CutPrefix(line, mark)
	switch {
	case marked && word == "" && c.level != "":
		message := strings.TrimSuffix(string(c.message), "\n")
		if c.log(c.level, "Log", message); c.level == "error" {
			c.last, c.stray = message, false
		}
		c.level, c.message = "", c.message[:0]
	case c.level != "":
		if len(c.message) < messageBytes {
			c.message = append(append(c.message, line...), '\n')
		}
	case marked && word == "started":
		c.started = true
	case marked && word == "ready":
		c.serving = true
		c.log("info", "Boot", "booted")
		c.ready()
	case marked:
		c.level = levels[word]
	case strings.TrimSpace(line) != "":
		if c.log("error", "UncaughtException", line); !c.stray {
			c.last, c.stray = "", true
		}
		if len(c.last) < messageBytes {
			c.last += line + "\n"
		}
	}
}

// lastWords returns the start of the last error, on one line.
func (c *console) lastWords() string {
	message, _, _ := strings.Cut(c.last, "\n    at ")
	return table.Cut(strings.Join(strings.Fields(message), " "), 1000)
}

// audit reads the file in which Deno logs each use of a permission. Deno writes a line before it refuses, so this notices even
// a refusal that the function catches, through whichever API it came.
type audit struct {
	sync.Mutex
	file *os.File
	rest []byte // a line that was not yet whole
}

// refusals says in words what the function has tried since the last call, of all that it could do on Supabase and cannot here.
func (a *audit) refusals() (whys []string) {
	added, _ := io.ReadAll(a.file) // it fails only once the worker has ended
	added = append(a.rest, added...)
	whole := bytes.LastIndexByte(added, '\n') + 1
	a.rest = slices.Clone(added[whole:])
	for line := range bytes.Lines(added[:whole]) {
		var use struct{ Permission, Value string }
		if bytes.Contains(line, []byte(`"permission":"env"`)) || json.Unmarshal(line, &use) != nil {
			continue
		}
		if why := refused(use.Permission, use.Value); why != "" && !slices.Contains(whys, why) && len(whys) < mostGaps {
			whys = append(whys, why)
		}
	}
	return whys
}

func refused(permission, value string) string {
	host := strings.TrimSuffix(strings.TrimSuffix(value, ":443"), ":80")
	switch {
	case permission == "write" && strings.HasPrefix(value+"/", "/tmp/") && !strings.Contains(value, "/run/"):
		return "it wrote to /tmp, which a function cannot do here"
	case permission == "sys":
		return "it asked the system for " + cmp.Or(value, "facts") + ", which a function cannot do here"
	case permission != "net" || strings.Contains(value, "://") || value == worldHost+":80": // a fetch is logged by its host too
		return ""
	case strings.HasPrefix(host, databaseHost):
		return "it connected to the database directly, which a function cannot do here"
	case host == "supabase-ai.invalid":
		return "it used Supabase.ai, which pgtrial does not have"
	}
	return "it tried to reach " + table.Cut(host, 100) + ", and a function has no network here"
}
