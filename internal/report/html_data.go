package report

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"pgtrial/internal/record"
)

const (
	// chunkTrials is how many trials the script unpacks to show one. grid.js has it too.
	chunkTrials = 50
	// mostPlain is the most trials for which the data is left uncompressed, so that it can be read and searched as text.
	mostPlain = 200
)

// writeData embeds the trials and their evidence, a few chunks at a time, so that
// memory does not grow with the run.
func (r Run) writeData(w io.Writer, trials []*record.Trial) error {
	packers := make([]packer, min(8, runtime.GOMAXPROCS(0)))
	for batch := range slices.Chunk(trials, chunkTrials*len(packers)) {
		chunks := slices.Collect(slices.Chunk(batch, chunkTrials))
		var group errgroup.Group
		for i, chunk := range chunks {
			group.Go(func() error { return r.writeChunk(&packers[i], chunk, len(trials) > mostPlain) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i := range chunks {
			if _, err := packers[i].element.WriteTo(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// packer holds the buffers for one chunk, and is used again for the next. They are empty in between.
type packer struct {
	lines, element bytes.Buffer
	gzip           *gzip.Writer
}

// writeChunk writes a script element with two lines of JSON for each trial: the trial, and its evidence.
// Every "<" is escaped, so nothing in the data can end the element.
func (r Run) writeChunk(p *packer, trials []*record.Trial, packed bool) error {
	lines, element := &p.lines, &p.element
	defer lines.Reset()
	for _, t := range trials {
		head := struct {
			Trial      *record.Trial `json:"trial"`
			Page       string        `json:"page,omitempty"`
			Run        string        `json:"run"`
			Unreadable string        `json:"unreadable,omitempty"`
		}{Trial: t, Page: PageVersion(t.Page), Run: r.RunOf(t).Name()}
		evidence, err := r.RawEvidence(t)
		if err != nil {
			head.Unreadable = err.Error() // one lost file must not cost the whole report
		}
		if err := json.NewEncoder(lines).Encode(head); err != nil {
			return err
		}
		// Parsing the evidence would be a third of the work, so that is left to the script.
		// In JSON a line ends only between tokens, and "<" stands only within a string.
		for line := range bytes.Lines(bytes.ReplaceAll(evidence, []byte("<"), []byte(`\u003c`))) {
			lines.Write(bytes.Trim(line, " \r\n"))
		}
		lines.WriteByte('\n')
	}
	if !packed {
		fmt.Fprintf(element, `<script type="application/jsonl" class="trials">%s</script>`, lines)
		return nil
	}
	element.WriteString(`<script type="application/gzip" class="trials">`)
	encoder := base64.NewEncoder(base64.StdEncoding, element)
	if p.gzip == nil {
		p.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // only a wrong level fails
	}
	p.gzip.Reset(encoder)
	_, err := lines.WriteTo(p.gzip)
	err = errors.Join(err, p.gzip.Close(), encoder.Close())
	element.WriteString("</script>")
	return err
}
