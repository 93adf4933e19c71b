package strict

import "strings"

// FrontMatter splits Markdown at its second line of "---". front keeps its place:
// its line numbers are the file's. Text that starts with no such line is all body.
func FrontMatter(file, text string) (front, body string, err error) {
	opened := false
	for line := range strings.Lines(text) {
		switch rule := strings.TrimSpace(line) == "---"; {
		case rule && opened:
			return front, text[len(body)+len(line):], nil
		case rule:
			opened, front = true, front+"\n"
		case !opened && strings.TrimSpace(line) != "":
			return "", text, nil
		default:
			front += line
		}
		body += line
	}
	if opened {
		return "", "", Errorf(file, 1, "the front matter starts with --- and never ends with another")
	}
	return "", text, nil
}
