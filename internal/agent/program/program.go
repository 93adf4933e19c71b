// Package program runs agent programs such as Claude Code, headless, and reads the events that they print.
// Each program has a file of its own.
package program

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"pgtrial/internal/agent/sandbox"
	"pgtrial/internal/base/process"
)

// Server is the name that the programs know our MCP server by.
const Server = "pgtrial"

// The providers whose models a program may use, named as in an agent's spec.
const (
	Anthropic  = "anthropic"
	OpenAI     = "openai"
	OpenAIChat = "openai-chat"
)

// Kind describes one agent program.
type Kind struct {
	Name    string
	Command string // as it is found on PATH
	Package string // on npm
	Skills  string // the folder in which it looks for skills, under its home
	Needs   string // another program that it cannot work without
	// Model parses what follows the colon in --agent NAME:MODEL, which may be empty.
	Model func(given string) (provider, name string)

	prefix  string         // before the names of our server's tools
	refusal *regexp.Regexp // matches, in its stderr, a call that its own rules refused to make
	command func(*Session) (args, env []string, err error)
	// read takes one event, and reports whether its type is known.
	read func(r *eventReader, event []byte) (known bool)
}

// Kinds are all the programs.
var Kinds = []*Kind{claudeCode, codex, openCode}

// Variable names the setting that gives the program's path.
func (k *Kind) Variable() string {
	return "PGTRIAL_" + strings.ToUpper(strings.ReplaceAll(k.Name, "-", "_"))
}

// Ours takes a tool's name as the model wrote it. If that is a tool of our MCP server, it returns our name for it.
func (k *Kind) Ours(name string) (string, bool) { return strings.CutPrefix(name, k.prefix) }

var versionNumber = regexp.MustCompile(`\d+\.\d+\S*`)

// Version runs the program at path, and so also shows that it can run in a box.
func (k *Kind) Version(ctx context.Context, host *sandbox.Host, path string) (string, error) {
	box, err := host.New("")
	if err != nil {
		return "", err
	}
	defer box.Close()
	if path, err = box.Expose(path); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stdout, stderr := &process.Output{Head: 1000}, &process.Output{Tail: 2000}
	exit, err := box.Run(ctx, sandbox.Command{Args: []string{path, "--version"}, Stdout: stdout, Stderr: stderr})
	if version := versionNumber.FindString(stdout.String()); exit == 0 && version != "" {
		return version, nil
	}
	return "", cmp.Or(err, fmt.Errorf("%s --version gave no version, and exit code %d%s", path, exit, stderr.LastWords()))
}

// Session is a program's conversation in one box, whose home keeps it between messages.
type Session struct {
	Kind *Kind
	Box  *sandbox.Box
	Path string // of the program, in the box

	Provider, Model string
	ModelURL, Key   string // the meter's
	Effort          string
	Instructions    string // added to the program's own
	MCPURL          string

	Called  func(Call)
	Unknown func(event []byte)

	id string // the program's session id, once it has given one
}

// Ending is how a program ended.
type Ending struct {
	Answer string // its last words, even if it did not finish
	// Failure says why it did not finish: a crash, an error, a kill, or output that cannot be read.
	Failure error
	// Fallback is set if it said that it went on with another model.
	Fallback error
	// Withheld are the calls that the program's own rules refused to make.
	Withheld []string
}

// Say runs the program on one message, until it ends or ctx does. An error means that it never ran.
func (s *Session) Say(ctx context.Context, prompt string) (Ending, error) {
	args, env, err := s.Kind.command(s)
	if err != nil {
		return Ending{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r, stderr, log := &eventReader{Session: s, abandon: cancel}, &process.Output{Tail: 2000}, &process.Output{Head: 4 << 20}
	exit, err := s.Box.Run(ctx, sandbox.Command{
		Args: append([]string{s.Path}, args...), Env: env, Stdin: strings.NewReader(prompt), Stdout: r, Stderr: io.MultiWriter(stderr, log),
	})
	r.finish()
	if s.Kind.refusal != nil {
		for _, match := range s.Kind.refusal.FindAllStringSubmatch(log.String(), -1) {
			r.withhold(match[1])
		}
	}

	why := ""
	switch {
	case r.unreadable != "":
		why = "wrote output that cannot be read: " + r.unreadable
	case r.failure != "":
		why = "failed: " + r.failure
	case exit != 0:
		why = fmt.Sprintf("ended with exit code %d", exit)
	case !r.finished:
		why = "ended with no event to say that it had finished" + r.stray
	}
	ending := Ending{Answer: r.answer, Fallback: r.fallback, Withheld: r.withheld}
	if why != "" {
		ending.Failure = fmt.Errorf("%s %s%s", s.Kind.Name, why, stderr.LastWords())
	}
	return ending, err
}
