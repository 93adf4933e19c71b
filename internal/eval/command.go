package eval

import (
	"slices"
	"strings"

	"pgtrial/internal/agent/proxy"
)

// Command is a line of bash, which can stand alone, to run in the sandbox on the agent's work.
type Command struct {
	Run      string   `json:"run"`
	Exit     int      `json:"exit"`
	Contains []string `json:"contains"` // in its output
	Hosts    []string `json:"hosts"`    // those that it may reach
}

// UnmarshalText takes the line.
func (c *Command) UnmarshalText(line []byte) error {
	c.Run = string(line)
	return nil
}

func (v *checksValidator) command(line int, c Command) {
	switch {
	case v.Local == nil:
		v.mistake(line, "this eval gives the agent no workspace, so there is nowhere to run a command")
	case strings.TrimSpace(c.Run) == "":
		v.mistake(line, "command needs a line to run")
	case c.Exit < 0 || c.Exit > 255:
		v.mistake(line, "an exit code is from 0 to 255")
	case slices.Contains(c.Contains, ""):
		v.mistake(line, "every output contains an empty phrase, so it checks nothing")
	case c.Exit != 0 && len(c.Contains) == 0:
		v.mistake(line, "a command can fail for any reason, and on work that was never done; say with contains what it must print")
	}
	v.hosts(line, c.Hosts)
}

func (v *validator) hosts(line int, hosts []string) {
	for _, host := range hosts {
		if err := proxy.CheckHost(host); err != nil {
			v.mistake(line, "%v", err)
		}
	}
}
