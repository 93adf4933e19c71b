package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"pgtrial/internal/record"
)

// Progress shows a run while it is under way: a line for each finished trial and, on a
// terminal, a status line that is redrawn. Its methods are safe for concurrent use.
type Progress struct {
	Out   io.Writer
	Style Style
	Width int // of the terminal; 0 when Out is not one
	Total int

	mu         sync.Mutex
	done       int
	running    []string
	downloaded int // tenths that have been reported
}

// Say writes a line of its own.
func (p *Progress) Say(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.say(fmt.Sprintf(format, args...))
}

func (p *Progress) say(text string) {
	p.status("")
	fmt.Fprintln(p.Out, Inert(text))
}

// status replaces the terminal's last line.
func (p *Progress) status(text string) {
	if p.Width > 0 {
		runes := []rune(oneLine(text))
		fmt.Fprint(p.Out, "\r\x1b[K"+string(runes[:min(len(runes), p.Width-1)]))
	}
}

// Started notes that a trial of the eval has begun.
func (p *Progress) Started(eval string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, eval)
	p.redraw()
}

func (p *Progress) redraw() {
	if p.Width > 0 && len(p.running) > 0 {
		p.status(fmt.Sprintf("%d/%d done; running %s", p.done, p.Total, strings.Join(p.running, ", ")))
	}
}

// Finished reports a trial.
func (p *Progress) Finished(t *record.Trial) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done++
	if i := slices.Index(p.running, t.Eval); i >= 0 {
		p.running = slices.Delete(p.running, i, i+1)
	}
	// A terminal is about to show the table, so there only bad news is worth a line.
	if p.Width == 0 || t.Status != record.Pass {
		who := t.Experiment
		if t.Scripted {
			who += ", scripted"
		}
		p.status("")
		fmt.Fprintf(p.Out, "[%d/%d] %s %s (%s, %s)\n", p.done, p.Total, p.Style.Paint(t.Status, string(t.Status)),
			oneLine(t.Eval), oneLine(who), time.Duration(t.DurationMS)*time.Millisecond)
	}
	p.redraw()
}

// Clear removes the status line.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status("")
}

// Download draws a bar for PostgreSQL's download; in a log, at each tenth.
// total is -1 when it is unknown.
func (p *Progress) Download(version string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	const width, megabyte = 20, 1 << 20
	text, tenths := fmt.Sprintf("Downloading PostgreSQL %s: %.1f MB", version, float64(done)/megabyte), int(done/(10*megabyte))
	if total > 0 {
		filled := int(width * min(done, total) / total)
		tenths = filled * 10 / width
		text = fmt.Sprintf("Downloading PostgreSQL %s [%s%s] %.1f of %.1f MB", version,
			strings.Repeat("#", filled), strings.Repeat("-", width-filled), float64(done)/megabyte, float64(total)/megabyte)
	}
	if done == total || p.Width == 0 && tenths != p.downloaded {
		p.say(text)
	} else {
		p.status(text)
	}
	p.downloaded = tenths
}
