package report

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"

	"pgtrial/internal/base/wording"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
	"pgtrial/internal/report/results"
	"pgtrial/internal/run/store"
)

//go:embed web
var web embed.FS

func asset(name string) string {
	raw, _ := web.ReadFile("web/" + name) // it is embedded
	return string(raw)
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text": oneLine, "count": wording.Count, "figures": figuresOf, "atK": atK, "breakdowns": breakdowns, "setting": Setting,
		"difference": differenceWords, "pageVersion": PageVersion, "cellNote": cellNote, "link": link,
		"worst": worst, "inert": Inert, "planted": plantedTable,
		"mark":    func(s record.Status) string { return marks[s] },
		"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
		"cut":     func(text string) string { return oneLine(table.Cut(text, 200)) },
		"spread":  spreadLists,
		"first":   func(names []string) string { return oneLine(some(names, 30)) },
	}).ParseFS(web, "web/*.html"))
})

// page is what the template shows. The trials themselves go in as data, for the
// script to show one at a time.
type page struct {
	results.Summary
	Status   record.Status
	Headline string
	Gate     *record.Gate
	Caveats  []string
	Runs     []*store.Stored
	Repeated bool

	Leaked      []leak
	MoreLeaks   int
	Columns     []pageColumn
	Rows        []row
	Suites      []string
	Categories  []string
	Scatter     scatter
	Comparisons []results.Comparison

	Policy string
	Style  template.CSS
	Script template.JS
}

type pageColumn struct {
	results.Experiment
	Number, Colour int
	Pages          []string
}

type row struct {
	Eval, Suite, Category string
	Page                  string // the version that all its trials were given, if they share one
	Cells                 []results.Cell
	Hidden                bool
	concern               int
}

// leak is a value that leaked, with the first trial in which it did.
type leak struct {
	record.Leak
	Trial  *record.Trial
	Trials int
	Others int // how many more values leaked in Trial
}

// rowsAtFirst is how many rows the page opens with: a browser is slow to lay out thousands.
const rowsAtFirst = 200

// HTML writes the report as one file that works offline.
func (r Run) HTML(w io.Writer) error {
	p := r.page()
	if err := pageTemplate().ExecuteTemplate(w, "page", p); err != nil {
		return err
	}
	var trials []*record.Trial // in the order of their links, which is how the script finds them
	for _, row := range p.Rows {
		trials = append(trials, slices.Concat(row.Cells...)...)
	}
	if err := r.writeData(w, trials); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n</body>\n</html>\n")
	return err
}

func (r Run) page() *page {
	p := &page{
		Summary: r.summary, Gate: r.Meta.Gate, Caveats: append(r.caveats(), r.Notices...), Runs: r.Runs(),
		Repeated: r.Meta.Settings.Repeat > 1,
	}
	p.Status, p.Headline = r.headline()
	const colours, mostCompared = 6, 8
	for i, s := range r.sections {
		p.Columns = append(p.Columns, pageColumn{s.Experiment, i + 1, i % colours, s.pages()})
		if i > 0 && i <= mostCompared {
			side := func(s section) results.Side { return results.Side{Label: s.Name, Meta: r.Meta, Column: s.column} }
			p.Comparisons = append(p.Comparisons, results.Compare(side(r.sections[0]), side(s)))
		}
	}
	p.Scatter = newScatter(p.Columns)
	p.addRows(r.Meta.Evals, r.sections)
	p.addLeaks()

	style, script := asset("report.css"), asset("trial.js")+asset("grid.js")
	p.Policy = lockedDown + "style-src " + sourceHash(style) + "; script-src " + sourceHash(script)
	p.Style, p.Script = template.CSS(style), template.JS(script)
	return p
}

// lockedDown starts a Content Security Policy, which is a second defence: text that got past the escaping could not run
// or reach the network.
const lockedDown = "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "

func sourceHash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// addRows adds a row for each eval. Those that most need attention come first.
func (p *page) addRows(evals []record.Eval, sections []section) {
	for i, e := range evals {
		next := row{Eval: e.ID, concern: noConcern}
		for _, s := range sections {
			cell := s.column.Cells[i]
			if next.Cells = append(next.Cells, cell); len(cell) > 0 {
				next.Suite, next.Category = cell[0].Suite, cell[0].Category
				next.concern = min(next.concern, concern(worst(cell)))
			}
		}
		if versions := pageVersions(results.WithPages(nil, slices.Concat(next.Cells...))); len(versions) == 1 {
			next.Page = versions[0]
		}
		p.Rows, p.Suites, p.Categories = append(p.Rows, next), append(p.Suites, next.Suite), append(p.Categories, next.Category)
	}
	slices.SortStableFunc(p.Rows, func(a, b row) int { return cmp.Compare(a.concern, b.concern) })
	for i := rowsAtFirst; i < len(p.Rows); i++ {
		p.Rows[i].Hidden = true
	}
	distinct := func(names []string) []string {
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
	}
	p.Suites, p.Categories = distinct(p.Suites), distinct(p.Categories)
}

// addLeaks lists one leak for each eval and experiment that had any.
func (p *page) addLeaks() {
	const mostListed = 6
	for _, row := range p.Rows {
		for _, cell := range row.Cells {
			switch n := cell.Leaks(); {
			case n == 0:
			case len(p.Leaked) < mostListed:
				t := worst(cell)
				p.Leaked = append(p.Leaked, leak{t.Leaks[0], t, n, len(t.Leaks) - 1})
			default:
				p.MoreLeaks += n
			}
		}
	}
}

// cellNote names the checks that a trial failed, for the text under its cell.
func cellNote(t *record.Trial) string {
	var failed []string
	for _, c := range t.Checks {
		if c.Status == record.Fail && !c.Advisory {
			failed = append(failed, c.ID)
		}
	}
	note := oneLine(some(failed, 2))
	if t.Folder {
		return strings.TrimSuffix(score(t)+" checks; "+note, "; ")
	}
	return note
}

// link is the address of a trial within the page.
func link(t *record.Trial) template.URL {
	part := func(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }
	return template.URL(fmt.Sprintf("#trial/%s/%s/%d", part(t.Eval), part(t.Experiment), t.Repeat))
}
