package tools

import (
	"context"
	"fmt"
	"strings"

	"pgtrial/internal/eval/page"
	"pgtrial/internal/eval/skill"
	"pgtrial/internal/record"
)

// AddPage adds fetch_page, which serves that page and reaches no network. served may be nil.
func (k *Kit) AddPage(served *page.Served) {
	k.Add(FetchPage, func(_ context.Context, args Args) Reply {
		if !served.At(args["url"]) {
			return Failure(record.Denied, fmt.Sprintf("%s cannot be reached from here.", args["url"]))
		}
		// Only a fetch from the start counts as reading the page.
		if strings.Trim(args["offset"], "0") == "" {
			served.Read(args["url"])
		}
		return k.part(served.Text, args["offset"])
	})
}

// AddSkills adds load_skill, unless there are no skills.
func (k *Kit) AddSkills(skills *skill.Skills) {
	if len(skills.All) == 0 {
		return
	}
	k.Add(LoadSkill, func(_ context.Context, args Args) Reply {
		text, err := skills.Load(args["name"], args["file"])
		if err != nil {
			return Failure(record.Rejected, err.Error())
		}
		return k.part(text, args["offset"])
	})
}
