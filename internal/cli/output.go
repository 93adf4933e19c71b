package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"pgtrial/internal/base/textfile"
	"pgtrial/internal/base/usage"
	"pgtrial/internal/report"
)

// output is the formats that a command is asked for: one for stdout, and any for files.
type output struct {
	format string
	also   []string

	known []string
	files [][2]string // the format and the path of each of also
}

// outputFlags adds --format and --also. The first of formats is the default.
func (c *command) outputFlags(o *output, formats ...string) {
	o.known = formats
	c.flags.StringVar(&o.format, "format", formats[0], "the output's `FORMAT`: "+strings.Join(formats, ", "))
	c.flags.StringArrayVar(&o.also, "also", nil, "write another format to a file too, as `FORMAT=FILE`; repeatable")
}

// check reads the flags, so that a mistake in them is found before the work is done.
func (o *output) check(json bool) (err error) {
	if o.format, err = chooseFormat(o.format, o.known...); err != nil {
		return err
	} else if json {
		o.format = "json"
	}
	for _, also := range o.also {
		format, path, _ := strings.Cut(also, "=")
		if path == "" {
			return usage.Errorf("--also takes FORMAT=FILE, such as md=comment.md, not %q", also)
		}
		if format, err = chooseFormat(format, o.known...); err != nil {
			return usage.Errorf("--also %s: the formats are %s", also, strings.Join(o.known, ", "))
		}
		if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
			return usage.Errorf("--also %s: there is no folder %s", also, filepath.Dir(path))
		}
		if file, err := os.Stat(path); err == nil && !file.Mode().IsRegular() {
			return usage.Errorf("--also %s: %s is not a plain file", also, path)
		}
		o.files = append(o.files, [2]string{format, path})
	}
	return nil
}

// write gives each format that was asked for, as render makes it.
func (c *command) write(o *output, render func(format string, style report.Style) (string, error)) error {
	for _, file := range o.files {
		text, err := render(file[0], report.Style{})
		if err != nil {
			return err
		}
		if err := textfile.Replace(file[1], c.Secrets.Remove([]byte(text))); err != nil {
			return usage.Mark(err)
		}
	}
	text, err := render(o.format, c.style)
	if err != nil {
		return err
	}
	to := c.stdout
	switch o.format {
	case "github": // its lines are workflow commands, and it has escaped the text in them
		to = c.Secrets.Writer(os.Stdout)
	case "html":
		to = noCommands(to, xmlEscape)
	}
	_, err = io.WriteString(to, text)
	return err
}
