package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"pgtrial/internal/base/usage"
	"pgtrial/internal/report"
	"pgtrial/internal/run/store"
)

var formats = map[string]func(report.Run, io.Writer) error{
	"html": report.Run.HTML, "md": report.Run.ShortMarkdown, "junit": report.Run.JUnit, "csv": report.Run.CSV,
	"json": report.Run.JSON, "atif": report.Run.ATIF,
}

type reporting struct {
	command
	format, out string
	open        bool
}

func reportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [RUN...]",
		Short: "Show stored runs, or convert them for another tool",
		Long: `Show stored runs, or convert them for another tool. Several runs are merged.

RUN is a run's folder, one of its reports, or a folder of runs, which means the newest
in it. The default is "reports". The shards of a run are joined, and their
folder means all of them. Without --format, this prints the results and writes the HTML
report. The exit code is 0 whether or not the trials passed, unless a gate is given; it
is 3 if a shard is missing or did not finish.`,
		Example: `  pgtrial report --open
  pgtrial report --format junit --out results.xml
  pgtrial report reports/eval-* --format csv
  pgtrial report shards --baseline last-week --min-pass-rate 0.9`,
	}
	c := new(reporting)
	c.define(a, cmd, c.report)
	c.flags.BoolVar(&c.open, "open", false, "show the HTML report in a browser")
	c.flags.StringVar(&c.format, "format", "", "print the report in this `FORMAT`: md, junit, csv, json, atif or html")
	c.flags.StringVar(&c.out, "out", "", "write it to this `FILE`; for atif, a folder, with a file for each trial")
	c.flags.BoolVar(&c.json, "json", false, "the same as --format json")
	c.gateFlags()
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (c *reporting) report(ctx context.Context, names []string) error {
	if c.json {
		c.format = "json"
	}
	format, err := chooseFormat(cmp.Or(c.format, "html"), slices.Sorted(maps.Keys(formats))...)
	if err != nil {
		return err
	}
	if c.open && format != "html" {
		return usage.Errorf("--open shows the HTML report, and cannot go with --format %s", format)
	} else if c.format == "" && c.out != "" && filepath.Ext(c.out) != ".html" {
		return usage.Errorf("--out %s would be given HTML; say which --format it should have", c.out)
	}
	if len(names) == 0 {
		names = []string{store.DefaultDir}
	}
	stored, err := store.Reader(c.Say).Open(names...)
	if err != nil {
		return usage.Mark(err)
	}
	if c.spec.Gated() {
		if err := c.spec.Gates.Apply(c.Machine, stored); err != nil {
			return err
		}
		c.exit = exitCode(stored.Meta.Gate.Status, stored.Meta.Skipped == nil) // a missing trial leaves the gate undecided
	} else if stored.Partial() {
		c.exit = exitUnmeasured
	}
	r, write := report.Of(stored), formats[format]
	switch {
	case c.out == "" && c.format != "" && !c.open:
		to := c.stdout
		if format == "junit" {
			to = noCommands(to, xmlEscape)
		}
		out := bufio.NewWriterSize(to, 64<<10)
		return cmp.Or(write(r, out), out.Flush())
	case format == "atif":
		return r.Trajectories(func(name string, trajectory []byte) error {
			return store.WriteFile(filepath.Join(c.out, name), func(w io.Writer) error {
				_, err := w.Write(trajectory)
				return err
			})
		})
	case c.format == "":
		if err := r.Terminal(c.stdout, c.style); err != nil {
			return err
		}
	}

	path := cmp.Or(c.out, stored.HTMLPath())
	if err := writeOut(path, func(w io.Writer) error { return write(r, w) }); err != nil {
		return fmt.Errorf("%w\n--out names another file", err)
	}
	if c.format == "" {
		fmt.Fprintln(c.stdout, "Report:", report.Inert(path))
	}
	if c.open {
		return browse(ctx, path)
	}
	return nil
}

// writeOut replaces a file whole. A link, a pipe or a device such as /dev/stdout is written through.
func writeOut(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		return store.WriteFile(path, write)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return usage.Mark(err)
	}
	out := bufio.NewWriter(f)
	return cmp.Or(write(out), out.Flush(), f.Close())
}

// browse hands the file to BROWSER, else to the desktop. It does not wait, since
// either may last as long as the window does.
func browse(ctx context.Context, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	opener := cmp.Or(os.Getenv("BROWSER"), map[string]string{"darwin": "open"}[runtime.GOOS], "xdg-open")
	cmd := exec.CommandContext(context.WithoutCancel(ctx), opener, path)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("no browser could be started (%w); set BROWSER, or open %s yourself", err, path)
	}
	return cmd.Process.Release()
}
