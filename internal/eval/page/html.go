package page

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	unseen = strings.Fields("head script style noscript template svg nav")
	blocks = strings.Fields("p div section article br li tr pre blockquote h1 h2 h3 h4 h5 h6")
)

// Text returns what a reader of an HTML page sees, less its navigation.
func Text(source []byte) string {
	root, err := html.Parse(bytes.NewReader(source))
	if err != nil {
		return ""
	}
	var b strings.Builder
	var write func(*html.Node)
	write = func(n *html.Node) {
		element := n.Type == html.ElementNode
		switch {
		case n.Type == html.TextNode:
			b.WriteString(n.Data)
		case element && slices.Contains(unseen, n.Data):
			return
		case element && (n.Data == "td" || n.Data == "th"):
			b.WriteString(" | ")
		}
		for child := range n.ChildNodes() {
			write(child)
		}
		if element && slices.Contains(blocks, n.Data) {
			b.WriteString("\n")
		}
	}
	write(root)
	return strings.TrimSpace(extraLines.ReplaceAllString(b.String(), "\n\n"))
}
