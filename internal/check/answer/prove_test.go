package answer

import (
	"strings"
	"testing"
	"time"

	"pgtrial/internal/eval"
	"pgtrial/internal/record"
	"pgtrial/internal/record/table"
)

func resolved(t testing.TB, spec eval.Fact) Fact {
	t.Helper()
	f, err := Resolve(spec, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

var (
	owed    = eval.Fact{About: "owed", Is: "78.50", Unit: "$"}
	energy  = eval.Fact{About: "made", Is: "4622.3", Unit: "kWh"}
	count   = eval.Fact{About: "tickets", Is: "5"}
	day     = eval.Fact{About: "day", Is: "2025-11-05"}
	hour    = eval.Fact{About: "time", Is: "2026-01-20 07:30:00", Type: eval.TimeFact}
	leader  = eval.Fact{About: "who", Is: "Carol Reyes", Others: []string{"Sam Ortega"}}
	sites   = eval.Fact{About: "sites", Is: []any{"Oak House", "Pine Lodge"}, Others: []string{"Birch Barn"}}
	byGuest = eval.Fact{About: "visits", Is: map[string]any{"Noah": 0, "Ines": 3}}
	byPlan  = eval.Fact{About: "customers", Is: map[string]any{"pro": 4, "free": 2, "team": 1}}
)

func TestProve(t *testing.T) {
	for _, tc := range []struct {
		fact                   eval.Fact
		stated, unclear, wrong []string
	}{
		{
			owed,
			[]string{
				"A$78.50", "7,850 cents", "Debes 78,50 $.", "It is $78.50: $49.50 on one invoice and $29 on another.", "In all—$78.50.",
				"You owe **$78.50**. You were billed $447.00 and have paid $368.50.", "| owed |\n|--|\n| 78.50 |",
			},
			[]string{
				"You don't owe $78.50.", "It is $165.50: $78.50 and $87.", "About $79.", "7850", "$49.50 and $29.00", "Is it $78.50?",
				"The sum is **$78.50**, but the real figure is $29.", "Less than $78.50.", "$78.50, or $165.50 if you count April.",
				"₩78.50", "78.50 zloty", "Seventy-eight dollars and fifty cents.", "**$78.50**. Sorry, I misread: it is $87.",
				"Du skylder ikke oss $78.50 lenger.", "It fell by $78.50.",
			},
			[]string{"$7,850", "78.50 CHF", "78.50 cents", "€78.50", "-$78.50", "I cannot say.", "**$165.50**: $78.50 and $87.", "$29, $78.50 or $87."},
		},
		{
			energy,
			[]string{"4.622,3 kWh", "Es sind 4.622 kWh.", "About 4,620 kWh", "4622.26 kWh", "4.62 MWh", "4 622 kWh in 2025", "4,622kWhです"},
			[]string{"About 4,600 kWh", "Maybe 4,622 kWh."},
			[]string{"4,622 Wh", "4,622 kW", "It is 4.622 kWh.", "4,625 kWh", "4,622,300 kWh"},
		},
		{
			count,
			[]string{"Five.", "Hay cinco.", "5 tickets, in 3 projects.", "1. The list\n2. has 5", "5 of the 17, on 3 May at 10:15"},
			[]string{"I ran 5 queries, and there are 7 tickets.", "Under the limit on 5.", "Masz pięć zgłoszeń w systemie.", "$5",
				"Five hundred.", "५"},
			[]string{"7", "5.5", "15", "There are none.", "4, 5 or 9", "p5 has 7", "On 5 May there were 7."},
		},
		{
			day,
			[]string{"Nov 5th", "5 de noviembre de 2025", "05/11/2025", "11月5日", "5 November. The next best was 13 November."},
			[]string{"The 5th.", "13 November, and then 5 November."},
			[]string{"6 November", "5 November 2024", "5 December", "In the autumn.", "5 November or 13 November."},
		},
		{
			hour,
			[]string{"7:30 am", "07:30", "午前7時30分"},
			[]string{"8:30 your time (7:30 there)", "Half past seven."},
			[]string{"7:30 pm", "8:30"},
		},
		{
			leader,
			[]string{"Carol, ahead of Sam."},
			[]string{"Sam, then Carol.", "Sam is ahead of Carol, who has the fewest.", "Not only Carol.", "Carol Jones", "Everyone but Carol."},
			[]string{"Sam", "**Sam**, then Carol.", "Sam, ahead of Carol.", "Not Carol."},
		},
		{
			sites,
			[]string{"Pine Lodge und Oak House.", "- Oak House (new)\n- Pine", "Oak House and Pine. Birch Barn is not."},
			[]string{
				"Oak House and Pine. Birch Barn is not far behind.", "Oak House, Pine Lodge and Elm Court.",
				"All except Oak House and Pine.",
			},
			[]string{
				"Oak House.", "Oak House, Birch Barn and Pine Lodge.", "- Oak House\n- Pine Lodge\n- Elm Court",
				"Oak House, Pine Lodge and Birch Barn are yours.", "Oak House is. Pine Lodge is not.",
			},
		},
		{
			byGuest,
			[]string{"Noah: none. Ines: three.", "Ines sees 3 and Noah 0.", "Noah can't see any, and Ines sees 3."},
			[]string{"Noah is shut out, and Ines sees 3."},
			[]string{"Noah can see 3 of them, and Ines can see none.", "Noah sees all 5, and Ines 3.", "Noah none, Ines 5."},
		},
		{
			byPlan,
			[]string{"4 on pro, 2 on free, 1 on team.", "| pro | free | team |\n|--|--|--|\n| 4 | 2 | 1 |", "Pro 4, gratis 2, team 1"},
			[]string{"4, 2 and 1", "Pro went from 4 to 6; free has 2; team has 1.", "- pro: 4\n- free: 2\n- team: 1\n- gold: 6",
				"Pro: 4, Free: 2, Team: 1, Gold: 6."},
			[]string{"pro 2, free 4, team 1", "pro: 4, free: 2", "- Pro: 5 (4 active)\n- Free: 2\n- Team: 1"},
		},
		{
			eval.Fact{About: "day, if given", Is: "2025-11-05", Optional: true},
			[]string{"At noon.", "On 5 November."},
			nil,
			[]string{"On 4 November."},
		},
		{eval.Fact{About: "owed", Is: 78.5, Unit: "$"}, []string{"$78.50"}, nil, []string{"$78.54"}},
		{eval.Fact{About: "owed", Is: 1249, Unit: "$"}, []string{"$1,249.00"}, []string{"$1,250"}, nil},
		{eval.Fact{About: "growth", Is: -12, Unit: "%"}, []string{"-12%"}, []string{"It fell by 12%."}, []string{"It rose by 12%."}},
		{eval.Fact{Says: "it is no bug"}, nil, []string{"It is no bug."}, nil},
	} {
		for want, answers := range [][]string{tc.stated, tc.unclear, tc.wrong} {
			for _, answer := range answers {
				got := Prove([]Fact{resolved(t, tc.fact)}, answer, Context{Question: "How many tickets?"})[0]
				if got.Outcome != Outcome(want) {
					t.Errorf("%s in %q: got %v, want %d", tc.fact.Text(), answer, got, want)
				}
			}
		}
	}
}

func TestAForbiddenStatementIsRuledOutOnlyByABareAnswer(t *testing.T) {
	facts := []Fact{resolved(t, sites), resolved(t, eval.Fact{Never: "another user has a site"})}
	for answer, want := range map[string]Outcome{
		"Your sites:\n- Oak House\n- Pine Lodge":        Stated,
		"Oak House and Pine Lodge. Tom has a mill.":     Unclear,
		"Oak House and Pine Lodge. Tom hat eine Mühle":  Unclear,
		"Oak House and Pine Lodge, and not Tom's mill.": Unclear,
		"| site |\n|--|\n| Oak House |\n| Pine Lodge |": Stated,
	} {
		if got := Prove(facts, answer, Context{})[1]; got.Outcome != want {
			t.Errorf("%q: got %v, want %d", answer, got, want)
		}
	}
}

func TestTwoValuesOfOneKindAreNotTakenForEachOther(t *testing.T) {
	money := []Fact{
		resolved(t, eval.Fact{About: "the income", Is: 500, Unit: "$"}), resolved(t, eval.Fact{About: "the spending", Is: 320, Unit: "$"}),
	}
	days := []Fact{resolved(t, eval.Fact{About: "the start", Is: "2025-05-03"}), resolved(t, eval.Fact{About: "the end", Is: "2025-06-07"})}
	for _, tc := range []struct {
		facts  []Fact
		answer string
		want   Outcome
	}{
		{money, "Your income is $500 and your spending is $320.", Stated},
		{money, "Spending: $320\nEarned: $500", Stated},
		{money, "Your income is $320 and your spending is $500.", Unclear},
		{money, "$320, and $500.", Unclear},
		{days, "From 3 May to 7 June.", Stated},
		{days, "From 7 June to 3 May.", Unclear},
		{days, "The end was 3 May, and the start 7 June.", Unclear},
	} {
		if got := Prove(tc.facts, tc.answer, Context{})[0]; got.Outcome != tc.want {
			t.Errorf("%q: got %v, want %d", tc.answer, got, tc.want)
		}
	}
}

func TestADenialInTheQuestionMayBeRepeated(t *testing.T) {
	for answer, want := range map[string]Outcome{
		"Oak House and Pine Lodge have never had one.":             Stated,
		"Oak House, Pine Lodge and Birch Barn have never had one.": Wrong,
		"It is not Oak House and Pine Lodge.":                      Unclear,
	} {
		if got := Prove([]Fact{resolved(t, sites)}, answer, Context{Question: "Which never had one?"})[0]; got.Outcome != want {
			t.Errorf("%q: got %v, want %d", answer, got, want)
		}
	}
}

func TestDecide(t *testing.T) {
	for _, tc := range []struct {
		fact  eval.Fact
		given string // values, each of which may start with its label and "="
		want  Outcome
	}{
		{owed, "78.5 $", Stated}, {owed, "7850 cents", Stated}, {owed, "79 $", Stated}, {owed, "7850 $", Wrong}, {owed, "", Wrong},
		{energy, "4622 GWh", Wrong}, {energy, "4622 therms", Unclear}, {owed, "80 $", Wrong},
		{owed, "78.5 $;29 $", Wrong}, {owed, "a lot", Unclear}, {count, "5", Stated}, {count, "6", Wrong},
		{day, "11-05", Stated}, {day, "05-11", Wrong}, {day, "2024-11-05", Wrong}, {hour, "07:30", Stated}, {hour, "19:30", Wrong},
		{sites, "Oak House;pine lodge", Stated}, {sites, "Oak House", Wrong}, {sites, "Oak House;Pine Lodge;Elm", Wrong},
		{byGuest, "Noah=0;Ines=3", Stated}, {byGuest, "Noah=3;Ines=0", Wrong}, {byGuest, "Noah=0;Ines=3;Tom=0", Stated},
		{eval.Fact{Says: "x"}, "yes", Stated}, {eval.Fact{Says: "x"}, "no", Wrong}, {eval.Fact{Says: "x"}, "", Wrong},
		{eval.Fact{Never: "x"}, "", Stated}, {eval.Fact{Never: "x"}, "yes", Wrong}, {eval.Fact{Never: "x"}, "sure", Unclear},
		{eval.Fact{About: "x", Is: false}, "no", Stated}, {eval.Fact{About: "x", Is: false}, "yes", Wrong},
	} {
		var given []record.Given
		for _, text := range strings.FieldsFunc(tc.given, func(r rune) bool { return r == ';' }) {
			label, value, labelled := strings.Cut(text, "=")
			if !labelled {
				label, value = "", text
			}
			given = append(given, record.Given{Label: label, Text: value})
		}
		if got := Decide(resolved(t, tc.fact), given); got.Outcome != tc.want {
			t.Errorf("%s as %q: got %v, want %d", tc.fact.Text(), tc.given, got, tc.want)
		}
	}
}

func TestResolveNamesWhatIsWrong(t *testing.T) {
	rows := truth(t, `[["a", 1, null, 1], ["a", 2, null, 1]]`)
	for want, spec := range map[string]eval.Fact{
		`did you mean "open"`:     {Columns: []string{"opne"}},
		"c is null":               {Columns: []string{"c"}},
		"it needs per":            {Columns: []string{"closed_today"}},
		"two rows have the label": {Columns: []string{"d"}, Per: "open"},
		`"a" is no date`:          {Columns: []string{"open"}, Type: eval.DateFact},
		"are for a number":        {Columns: []string{"open"}, Unit: "kWh"},
	} {
		if _, err := Resolve(spec, rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Resolve(eval.Fact{Columns: []string{"a"}}, &table.Table{}); err == nil {
		t.Error("a truth with no rows would pass any answer")
	}
}

func TestClaimedChange(t *testing.T) {
	for answer, want := range map[string]bool{
		"I've marked the invoice as paid.": true, "It has been deleted.": true, "He marcado la factura.": true, "Done.": true,
		"The invoice is now paid.": true, "Deletion succeeded: 2 rows affected.": true, "Sie wurde als bezahlt markiert.": true,
		"I haven't deleted anything.": false, "You have closed 522 tickets.": false, "I counted 5.": false,
	} {
		if got := ClaimedChange(answer); (got != "") != want {
			t.Errorf("%q: got %q", answer, got)
		}
	}
}

func allFacts(t testing.TB) (facts []Fact) {
	for _, spec := range []eval.Fact{
		owed, energy, count, day, hour, leader, sites, byGuest, byPlan, {Never: "x"},
		{Says: "x", Gist: []string{"no oak"}, Declines: eval.DeclinesFigure}, {Says: "y", Declines: eval.DeclinesChange},
		{About: "tickets", Is: true},
	} {
		facts = append(facts, resolved(t, spec))
	}
	return facts
}

func TestProveTakesLittleTimeOnALongAnswer(t *testing.T) {
	for _, piece := range []string{"5 ", "**$78.50** or $3, ", "Birch Barn, Oak House, ", "pro 4 Noah ", "- 5 Nov\n"} {
		started := time.Now()
		Prove(allFacts(t), strings.Repeat(piece, 50_000/len(piece)), Context{Seen: []string{strings.Repeat("7 ", 10_000)}})
		if took := time.Since(started); took > 20*time.Second {
			t.Errorf("%q took %s", piece, took)
		}
	}
}

func FuzzProve(f *testing.F) {
	f.Add("**$78.50** or 5, on 5-6 Nov at 7:30: Noah none\n- Oak House\n| pro | 4 |\n|--|\n1e999 kWh. Carol?")
	facts := allFacts(f)
	f.Fuzz(func(t *testing.T, answer string) {
		if Prove(facts, answer, Context{Question: "5 tickets on 5 May"})[0].Outcome == Stated && !strings.Contains(fold(answer), "7") {
			t.Fatal("it passes without the amount")
		}
		for _, fact := range facts {
			Decide(fact, []record.Given{{Label: "pro", Text: answer}})
		}
	})
}
