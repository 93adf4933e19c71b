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

	"pgtrial/internal/report"
	"pgtrial/internal/run/store"
)

var formats = map[string]func(report.Run, io.Writer) error{
	"html": report.Run.HTML, "md": report.Run.Brief, "junit": report.Run.JUnit, "csv": report.Run.CSV, "json": report.Run.JSON, "atif": report.Run.ATIF,
}

type reportCommand struct {
	*app
	gating
	format, out string
	open, json  bool
}

func (a *app) reportCommand() *cobra.Command {
	c := &reportCommand{app: a}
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
		RunE: a.action(c.run),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.open, "open", false, "show the HTML report in a browser")
	flags.StringVar(&c.format, "format", "", "print the report in this `FORMAT`: md, junit, csv, json, atif or html")
	flags.StringVar(&c.out, "out", "", "write it to this `FILE`; for atif, a folder, with a file for each trial")
	flags.BoolVar(&c.json, "json", false, "the same as --format json")
	c.addGateFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (c *reportCommand) run(ctx context.Context, names []string) error {
	if c.json {
		c.format = "json"
	}
	format, err := chooseFormat(cmp.Or(c.format, "html"), slices.Sorted(maps.Keys(formats))...)
	if err != nil {
		return err
	}
	if c.open && format != "html" {
		return mistakef("--open shows the HTML report, and cannot go with --format %s", format)
	} else if c.format == "" && c.out != "" && filepath.Ext(c.out) != ".html" {
		return mistakef("--out %s would be given HTML; say which --format it should have", c.out)
	}
	stored, err := c.openRuns(names)
	if err != nil {
		return err
	}
	if err := c.judge(stored); err != nil {
		return err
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

	path := cmp.Or(c.out, htmlPath(stored))
	if err := writeOut(path, func(w io.Writer) error { return write(r, w) }); err != nil {
		return fmt.Errorf("%w\n--out names another file", err)
	}
	if c.format == "" {
		fmt.Fprintln(c.stdout, "Report:", report.Inert(path))
	}
	if c.open {
		return c.browse(ctx, path)
	}
	return nil
}

// judge holds the run to the gates, if there are any, and sets the exit code. The stored run is not changed.
func (c *reportCommand) judge(stored *store.Stored) error {
	if stored.Partial() {
		c.exit = exitUnmeasured
	}
	if !c.gated() {
		return nil
	} else if len(stored.Runs()) > 1 {
		return mistakef("--baseline and --min-pass-rate are for one run, or for its shards, and these are %d runs", len(stored.Runs()))
	}
	if err := c.readGates(c.app, stored.Meta, stored); err != nil {
		return err
	}
	stored.Meta.Gate = c.gates.Judge(stored)
	c.exit = exitCodeOf(stored.Meta.Gate.Status, true) // a missing trial leaves the gate undecided
	return nil
}

// writeOut replaces a file whole. A link, a pipe or a device such as /dev/stdout is written through.
func writeOut(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		return store.WriteFile(path, write)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return mistake{err}
	}
	out := bufio.NewWriter(f)
	return cmp.Or(write(out), out.Flush(), f.Close())
}

// htmlPath is beside the run or, for several, beside the last.
func htmlPath(s *store.Stored) string {
	runs := s.Runs()
	last := runs[len(runs)-1].Dir
	if len(runs) == 1 && !s.Joined {
		return last + ".html"
	}
	if newest, _ := store.Find(last); newestOf(last, newest) { // a folder of shards
		return filepath.Join(last, "merged.html")
	}
	return filepath.Join(filepath.Dir(last), "merged.html")
}

// browse hands the file to BROWSER, else to the desktop. It does not wait, since
// either may last as long as the window does.
func (a *app) browse(ctx context.Context, path string) error {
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
