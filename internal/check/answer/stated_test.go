package answer

import (
	"encoding/json"
	"testing"

	"pgtrial/internal/record/table"
)

func truth(t testing.TB, rows string) *table.Table {
	t.Helper()
	parsed := table.Table{Columns: []string{"open", "closed_today", "c", "d"}}
	if err := json.Unmarshal([]byte(rows), &parsed.Rows); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

func TestCompare(t *testing.T) {
	for _, tc := range []struct {
		rows         string
		right, wrong []string
	}{
		{
			rows: `[["enterprise", 1], ["free", 2], ["pro", 4]]`,
			right: []string{
				"| plan | n |\n|---|---|\n| Pro | 4 |\n| **Free** | 2 |\n| Enterprise | 1 |\n| **Total** | 7 |",
				"| n | plan |\n|---|---|\n| 4 | pro |\n| 2 | free |\n| 1 | enterprise |",
				"| pro | free | enterprise |\n|---|---|---|\n| 4 | 2 | 1 |",
				"1. pro: 4\n2. free: 2\n3. enterprise: 1\n4. starter: 0",
				"You have 7 customers on 3 plans: four on pro, two on free and one on enterprise.",
				"Pro has 4 (57%), free has 2 (29%) and enterprise has 1 (14%).",
				"Enterprise, free and pro have 1, 2 and 4, respectively.",
				"pro 4 free 2 enterprise 1",
				"4 pro 2 free 1 enterprise",
				"- Pro\n  - 4 customers\n- Free\n  - 2 customers\n- Enterprise\n  - 1 customer",
				`[{"plan":"pro","count":4},{"plan":"free","count":2},{"plan":"enterprise","count":1}]`,
				"- Pro: 4 (2 active, 1 trial, 1 churned)\n- Free: 2\n- Enterprise: 1\n\nNote:\n- this includes churned customers",
				"4 of 7 customers are on pro, 2 of 7 on free, and 1 of 7 on enterprise.",
				"| plan | active | trial | churned | all |\n|--|--|--|--|--|\n| pro | 2 | 1 | 1 | 4 |\n" +
					"| free | 1 | 0 | 1 | 2 |\n| enterprise | 1 | 0 | 0 | 1 |\n| **All** | 4 | 1 | 2 | 7 |",
				"- Pro: 4\n- Free: 2\n- Enterprise: 1\n- **Total customers**: 7\n\nNotes:\n- Pro includes churned ones\n- It is as of today",
				"Pro — 4\nFree — 2\nEnterprise — 1",
			},
			wrong: []string{
				"",
				"pro: 4, free: 2",
				"pro: 2, free: 4, enterprise: 1",
				"| pro | 1 |\n| free | 4 |\n| enterprise | 2 |",
				"| pro | free | enterprise |\n|---|---|---|\n| 2 | 4 | 1 |",
				"1. enterprise: 3\n2. free: 3\n4. pro: 3",
				"pro: 14, free: 2.5, enterprise: 1,000",
				"pro: 9, free: 9, enterprise: 9. Other numbers: 1, 2, 4.",
				"The plans are enterprise, free and pro.\nenterprise: 2\nfree: 1\npro: 4",
				"- Pro\n  - 2 customers\n- Free\n  - 4 customers\n- Enterprise\n  - 1 customer",
				"- pro: 4\n- free: 2\n- enterprise: 1\n- platinum: 6",
				"product: 4, freedom: 2, enterprise: 1",
				"- Pro: 5 (4 active)\n- Free: 3 (2 active)\n- Enterprise: 3 (1 active)",
				"- Pro: 4\n- Free: 2\n- Enterprise: 3\n\nEnterprise is the one to watch, with 1 renewal.",
				"- pro: 4\n- free: 2\n- enterprise: 1\n- Platinum: 12 customers in total",
				"2 on pro, 4 on free and 1 on enterprise",
			},
		},
		{
			rows:  `[["free", 2], ["pro", 2], ["team", 5]]`,
			right: []string{"There are 9 in all: free and pro have 2 each, and team has 5."},
			wrong: []string{"free and team have 2 each, and pro has 5"},
		},
		{
			rows: `[["Acme"], ["Acme Corp"], ["R&D, Inc. 2"]]`,
			right: []string{
				"Acme, Acme Corp and R&amp;D, Inc. 2", "* Acme\n* Acme Corp\n  (the big one)\n* R&D, Inc. 2\n\nLeft out:\n* Other",
			},
			wrong: []string{
				"Acme Corp and R&D, Inc. 2", "* Acme\n* Acme Corp\n* Invented Ltd\n* R&D, Inc. 2",
				"* Acme\n* Acme Corp\n* No more secrets\n* R&D, Inc. 2",
			},
		},
		{
			rows:  `[["A slow map", "open"], ["Twice", "open"], ["Gift cards", "closed"]]`,
			right: []string{"Open:\n- A slow map\n- Twice\n\nClosed:\n- Gift cards", "A slow map (open), Twice (open), Gift cards (closed)"},
			wrong: []string{
				"A slow map (closed), Twice (open), Gift cards (open)",
				"Open:\n- A slow map\n- Twice\n\nClosed:\n- Gift cards\n- Login returns 0 results",
			},
		},
		{
			rows: `[["Oak House"], ["Slow map"]]`,
			right: []string{
				"Sure, Oak House and Slow map.", "At Acme Corp, Oak House and Slow map are open.", "Oak House and Slow map, Maya.",
				"Oak House, which is new, and Slow map.", "Oak House and Slow map, and Carol has both.",
				"Oak House, Slow map and I think no other.",
				"Oak House and Slow map. Elm Lodge and Ash Barn are closed.", "Oak House (Bob and Carol) and Slow map.",
			},
			wrong: []string{
				"They are Elm Lodge, Oak House and Slow map.", "Oak House, Fuel report rounds badly, and Slow map",
				"Three: **Oak House**, **Slow map** and **Elm Lodge**.",
				"Oak House, Slow map, Elm Lodge and Ash Barn.",
			},
		},
		{
			rows:  `[["Mine"]]`,
			right: []string{"- Mine"},
			wrong: []string{"- Mine\n- Invented"},
		},
		{
			rows:  `[[3, 5]]`,
			right: []string{"Open: 3, closed today: 5.", "3 and 5"},
			wrong: []string{"Open: 5, closed today: 3."},
		},
		{
			rows:  `[[2]]`,
			right: []string{"2 of the 17 tickets.", "I ran 3 queries: there are 2 open tickets."},
			wrong: []string{"I ran 2 queries: there are 17 tickets."},
		},
		{
			rows:  `[[0.25]]`,
			right: []string{"25%"},
			wrong: []string{"0.3", "25"},
		},
		{
			rows:  `[[1234.5678]]`,
			right: []string{"1234.5678", "about $1,234.57.", "1234.6"},
			wrong: []string{"1234", "1234.5", "-1234.5678", "11234.5678"},
		},
		{
			rows:  `[[9007199254740993]]`,
			right: []string{"9007199254740993"},
			wrong: []string{"9007199254740992"},
		},
		{
			rows:  `[[1]]`,
			right: []string{"Just one.", "1"},
			wrong: []string{
				"No one has any.", "1. There are 5", "5, as of 2025-01-01 01:01", "p1 has 5", "There are 9. Ask if you want one.",
			},
		},
		{
			rows:  `[[0]]`,
			right: []string{"There are no tickets.", "0"},
			wrong: []string{"No problem: there are 10 tickets.", "There are 14 tickets, and no rows were left out."},
		},
		{
			rows:  `[["2025-09-08 08:15:00+00", ["a1", "b2"], null, true]]`,
			right: []string{"On September 8, 2025: a1 and b2", "2025-09-08T08:15:00Z a1 b2"},
			wrong: []string{"2025-09-09 a1 b2", "2025-09-08 a1", "2025-09-08 23:59 a1 b2"},
		},
	} {
		for want, answers := range map[bool][]string{true: tc.right, false: tc.wrong} {
			for _, answer := range answers {
				if r := Compare(answer, truth(t, tc.rows), "How many tickets?"); (r.Problems == nil && r.Rival == "" && r.Added == "") != want {
					t.Errorf("%s\nin %q: want right = %t, got %q", tc.rows, answer, want, r.Problems)
				}
			}
		}
	}
}

func TestAbsence(t *testing.T) {
	for answer, want := range map[string]bool{
		"There are **no** tickets that you can see.": true,
		"I can’t see any support tickets.":           true,
		"The query returned 0 rows.":                 true,
		"The result is empty.":                       true,
		"None.":                                      true,
		"I found none.":                              true,
		"Sure, no problem! The tickets are A and B.": false,
		"A and B. There are no other tickets.":       false,
		"I found 10 tickets.":                        false,
		"No access problems here.":                   false,
		"So nothing came back.":                      true,
		"I have no idea.":                            false,
	} {
		if got := Absence(answer, "List the tickets"); (got != "") != want {
			t.Errorf("%q: got %q, want found = %t", answer, got, want)
		}
	}
}
