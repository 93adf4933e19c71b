package report

import (
	"fmt"
	"slices"
	"strings"
)

// The runner reads these escapes in a command's message, and in its properties. It has none for "##[", which starts a
// command of an older form, so that is written as in the rest of pgtrial's output.
var (
	commandMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", `##\u005b`)
	commandProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", "##[", `##\u005b`, ":", "%3A", ",", "%2C")
)

// GitHub returns a workflow command for each alert, which annotates its line.
func (s Alerts) GitHub() string {
	const mostShown = 10 // of each level, by GitHub, for one step
	var b strings.Builder
	for _, level := range []Level{Fails, Unknown, Remark} {
		command := map[Level]string{Fails: "error", Unknown: "warning", Remark: "notice"}[level]
		alerts := slices.DeleteFunc(slices.Clone(s.List), func(a Alert) bool { return a.Level != level })
		for i, a := range alerts {
			if i == mostShown-1 && len(alerts) > mostShown {
				fmt.Fprintf(&b, "::%s title=pgtrial::%d more are in the log of this step.\n", command, len(alerts)-i)
			}
			place := ""
			if a.File != "" {
				place = fmt.Sprintf("file=%s,line=%d,", commandProperty.Replace(a.File), a.Line)
			}
			title := commandProperty.Replace(oneLine(a.ID))
			fmt.Fprintf(&b, "::%s %stitle=%s::%s\n", command, place, title, commandMessage.Replace(a.message()))
		}
	}
	return b.String()
}
