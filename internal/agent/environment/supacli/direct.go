package supacli

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"pgtrial/internal/base/process"
	"pgtrial/internal/base/textfile"
	"pgtrial/internal/world/workspace"
)

var (
	shellWord = regexp.MustCompile(`(?s)(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\S)+`)
	quoting   = regexp.MustCompile(`(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.`)
	escaped   = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// words splits a line as a shell would, and expands nothing.
func words(line string) []string {
	found := shellWord.FindAllString(strings.ReplaceAll(line, "\x00", ""), -1)
	for i, word := range found {
		found[i] = quoting.ReplaceAllStringFunc(word, func(part string) string {
			switch part[0] {
			case '\\':
				return part[1:]
			case '"':
				return escaped.Replace(part[1 : len(part)-1])
			}
			return part[1 : len(part)-1]
		})
	}
	return found
}

// Run runs the command with no shell, at the top of the workspace. It plays the part of the script. Real must be empty.
func (c *CLI) Run(ctx context.Context, arguments string) (output string, exit int) {
	ours, theirs := net.Pipe()
	defer ours.Close()
	defer context.AfterFunc(ctx, func() { _ = ours.Close() })()
	go func() {
		defer theirs.Close()
		c.serve(theirs)
	}()
	send := func(texts ...string) { fmt.Fprint(ours, strings.Join(texts, "\x00"), "\x00") }
	args := words(arguments)
	if len(args) > 0 && args[0] == "supabase" {
		args = args[1:]
	}
	send(append([]string{c.token, strconv.Itoa(len(args))}, args...)...)

	script, out := &call{from: bufio.NewReader(ours)}, &process.Output{Head: 8 << 10, Tail: 4 << 10}
	for {
		switch verb, text := script.receive(), script.receive(); verb {
		case "out", "err":
			fmt.Fprint(out, text)
		case "stdin":
			send("")
		case "file":
			content, status := "", "1"
			if name, err := workspace.Clean(text); err == nil {
				if content, err = textfile.Read(c.Workspace.FS(), name, name, 10<<20); err == nil {
					status = "0"
				}
			}
			send(strings.ReplaceAll(content, "\x00", ""), status)
		case "wait": // the command would go on until it is ended
			return out.String(), 0
		case "exit":
			exit, _ = strconv.Atoi(text)
			return out.String(), exit
		default:
			return out.String(), 1
		}
	}
}
