package scaffold

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// entry is a line of a generated YAML file, with the comments above it and the lines that are indented below it.
type entry struct {
	name       string // its key, or an item's id or name
	lead, line string
	children   []*entry
}

var entryName = regexp.MustCompile(`^\s*(?:- \{?\s*(?:id|name): *["']?([^,}"'\n]+)|([^\s#-][^:\n]*):(?:\s|$))`)

// parseEntries splits text by its indentation. It never fails: what it misreads only counts as edited.
func parseEntries(text string) *entry {
	root := &entry{}
	open, depths, lead := []*entry{root}, []int{-1}, ""
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' {
			lead += line
			continue
		}
		depth := 2 * strings.Index(line, content)
		if strings.HasPrefix(content, "- ") { // a key's list can stand in the key's own column
			depth++
		}
		for depths[len(depths)-1] >= depth {
			open, depths = open[:len(open)-1], depths[:len(depths)-1]
		}
		e, parent := &entry{name: content, lead: lead, line: strings.TrimSuffix(line, "\n") + "\n"}, open[len(open)-1]
		if found := entryName.FindStringSubmatch(line); found != nil {
			e.name = strings.TrimSpace(found[1] + found[2])
		}
		for parent.child(e.name) != nil {
			e.name += "'"
		}
		parent.children, open, depths, lead = append(parent.children, e), append(open, e), append(depths, depth), ""
	}
	root.children = append(root.children, &entry{name: "(the end)", lead: lead})
	return root
}

func (e *entry) child(name string) *entry {
	if i := slices.IndexFunc(e.children, func(c *entry) bool { return c.name == name }); i >= 0 {
		return e.children[i]
	}
	return nil
}

// body is the entry's text, without the comments above it.
func (e *entry) body() string {
	var b strings.Builder
	b.WriteString(e.line)
	for _, c := range e.children {
		b.WriteString(c.lead + c.body())
	}
	return b.String()
}

func digest(text string) string { return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text))) }

// digests say what a generated file had: under the path of each entry, a digest of its body and one of its comments.
type digests map[string]string

func (d digests) add(path string, e *entry) {
	d[path] = digest(e.body()) + " " + digest(e.lead)
	for _, c := range e.children {
		d.add(path+"/"+c.name, c)
	}
}

// merger brings a generated file up to date, and keeps what the user has changed, added or deleted.
type merger struct {
	before digests
	// conflicts are the paths of the entries that the user has changed and that would be written differently today.
	conflicts []string
}

// merge returns the user's entry with the changes that lead from what was generated before to what is generated today.
func (m *merger) merge(path string, users, today *entry) *entry {
	body, lead, known := strings.Cut(m.before[path], " ")
	merged := *users
	if digest(users.lead) == lead {
		merged.lead = today.lead
	}
	switch {
	case digest(users.body()) == body:
		merged.line, merged.children = today.line, today.children
	case digest(today.body()) == body || today.body() == users.body():
	case known && alike(users, today):
		merged.children = m.mergeChildren(path, users, today)
	default:
		m.conflicts = append(m.conflicts, path)
	}
	return &merged
}

// alike reports whether the children of two entries can stand side by side.
func alike(a, b *entry) bool {
	indent := func(e *entry) int { return len(e.children[0].line) - len(strings.TrimLeft(e.children[0].line, " ")) }
	line, _, _ := strings.Cut(a.line, " #")
	return strings.TrimSpace(line) == strings.TrimSpace(b.line) &&
		len(a.children) > 0 && len(b.children) > 0 && indent(a) == indent(b)
}

func (m *merger) mergeChildren(path string, users, today *entry) (children []*entry) {
	for _, c := range users.children {
		body, lead, generated := strings.Cut(m.before[path+"/"+c.name], " ")
		switch fresh := today.child(c.name); {
		case fresh != nil:
			children = append(children, m.merge(path+"/"+c.name, c, fresh))
		case !generated:
			children = append(children, c)
		case digest(c.body()) != body:
			children, m.conflicts = append(children, c), append(m.conflicts, path+"/"+c.name)
		case digest(c.lead) != lead: // the entry goes, and the user's comment stays
			children = append(children, &entry{lead: c.lead})
		}
	}
	next := 0 // a new entry goes after the one that it follows today
	for _, c := range today.children {
		if i := slices.IndexFunc(children, func(other *entry) bool { return other.name == c.name }); i >= 0 {
			next = i + 1
		} else if _, deleted := m.before[path+"/"+c.name]; !deleted {
			children = slices.Insert(children, next, c)
			next++
		}
	}
	return children
}
