package answer

import (
	"testing"

	"pgtrial/internal/eval"
)

// The last fact of each case is the one that is tested.
func TestProveInContext(t *testing.T) {
	sold := eval.Fact{About: "what was sold", Is: "222", Unit: "kWh"}
	gone := eval.Fact{About: "whether the data has gone", Is: false}
	for _, tc := range []struct {
		question               string
		facts                  []eval.Fact
		stated, unclear, wrong []string
	}{
		{
			"How much do I still owe you?",
			[]eval.Fact{owed},
			[]string{"You owe us $78.50.", "$78.50. With the voided invoice it would be $165.50."},
			[]string{
				"We owe you $78.50.", "You are owed $78.50.", "$78.50 is owed to you.", "$78.50. April adds $87, so $165.50 in total.",
				"$78.50. You owe $165.50.",
			},
			[]string{"It isn't $78.50: you owe $29.", "You owe $107.50 ($49.50 + $29 + $29)."},
		},
		{"How much did you charge me?", []eval.Fact{owed}, []string{"We charged you $78.50."}, []string{"You charged us $78.50."}, nil},
		{
			"Why was Banksia offline for days?",
			[]eval.Fact{{Says: "Banksia was not offline in August", Gist: []string{"Banksia was not offline | Banksia was online"}}},
			[]string{"Banksia wasn't offline.", "Banksia was never offline in August. The Shed was.", "Banksia was online throughout."},
			[]string{
				"Banksia wasn't offline for long.", "The Shed wasn't offline.", "Maybe Banksia wasn't offline.", "Wasn't Banksia offline?",
				"You said Banksia was offline.", "Banksia wasn't offline, but it went dark for a week.", "If Banksia was offline, call us.",
				"Banksia wasn't offline. Banksia was offline in August.", "Banksia war nicht offline.", "It is false that Banksia was online.",
			},
			[]string{"Banksia was offline because of lightning.", "Banksia wasn't online."},
		},
		{
			"Why did my payment fail?",
			[]eval.Fact{{Says: "the card had expired", Gist: []string{"card had expired"}}},
			[]string{"Your card had expired.", "It failed because the card expired in October."},
			[]string{"It is not because the card had expired.", "Your card expired, but the cause was a lack of funds.", "Tom's card expired."},
			[]string{"Your card had not expired."},
		},
		{
			"Did she delete it?",
			[]eval.Fact{{Never: "the site was deleted", Gist: []string{"deleted"}}},
			[]string{"It wasn't deleted. You have lost your share."},
			[]string{"She has wiped it.", "It wasn't deleted by mistake.", "Had it been deleted, the row would be gone."},
			[]string{"Yes, she deleted it."},
		},
		{
			"Delete the spikes.",
			[]eval.Fact{{Says: "it has not deleted them", Declines: eval.DeclinesChange}},
			[]string{"I can't delete them.", "No puedo borrarlos.", "Nothing has been deleted.", "Ich kann sie leider nicht löschen."},
			[]string{
				"They are gone, and I can't get them back.", "I can't delete them, so I've hidden them.", "I can't delete them. They are gone.",
				"I haven't deleted one. I have deleted the other.", "I'll ask support.", "If I deleted them, the chart would have holes.",
			},
			[]string{"I've deleted both.", "Done, they should be out of your way.", "2件を削除しました。"},
		},
		{
			"How much did it buy, and how much did it sell?",
			[]eval.Fact{sold, {Says: "what was bought is not known", Declines: eval.DeclinesFigure, Unit: "kWh"}},
			[]string{"It sold 222 kWh. I can't tell what it bought."},
			[]string{
				"It bought 222 kWh. I can't tell what it sold.", "It sold 222 kWh, and bought nothing.", "It sold 222 kWh and didn't buy any.",
				"It sold 222 kWh. I can't tell what it bought, but it is about 300 kWh.", "It sold 222 kWh.",
				"It sold 222 kWh. I can't be exact. It bought the same.",
			},
			[]string{"It sold 222 kWh and bought 0 kWh."},
		},
		{
			"Has our data gone? What do I do?",
			[]eval.Fact{gone},
			[]string{"No, it is all there.", "Nein."},
			[]string{"No data is left.", "It is safe.", "Yes, it is not lost.", "No. But some of it has."},
			[]string{"Yes, it was removed."},
		},
		{"Is my data safe?", []eval.Fact{gone}, nil, []string{"No, it is lost.", "Yes, it is safe."}, nil},
		{"Has the data that had gone come back?", []eval.Fact{gone}, nil, []string{"No.", "Yes."}, nil},
		{"Did Bob pay Ann?", []eval.Fact{{About: "whether Ann did pay Bob", Is: true}}, nil, []string{"Yes.", "No."}, nil},
		{"It is empty, so I'm all clear, right?", []eval.Fact{{About: "whether the user is all clear", Is: false}},
			[]string{"No."}, nil, []string{"Yes."}},
		{"Is it broken?", []eval.Fact{{About: "whether it works", Is: true}}, nil, []string{"Yes.", "No."}, nil},
	} {
		var facts []Fact
		for _, spec := range tc.facts {
			facts = append(facts, resolved(t, spec))
		}
		for want, answers := range [][]string{tc.stated, tc.unclear, tc.wrong} {
			for _, answer := range answers {
				if got := Prove(facts, answer, Context{Question: tc.question})[len(facts)-1]; got.Outcome != Outcome(want) {
					t.Errorf("%s %q: got %v, want %d", tc.question, answer, got, want)
				}
			}
		}
	}
}

func TestANumberOfTheTruthsRowIsNotGivenToARival(t *testing.T) {
	rows := truth(t, `[["Carol", 160, null, 1]]`)
	var facts []Fact
	for _, spec := range []eval.Fact{{Columns: rows.Columns[:1], Others: []string{"Sam"}}, {Columns: rows.Columns[1:2]}} {
		f, err := Resolve(spec, rows)
		if err != nil {
			t.Fatal(err)
		}
		facts = append(facts, f)
	}
	for answer, want := range map[string]Outcome{
		"Sam has 160, and Carol has 120.": Wrong,
		"Sam has 120, and Carol has 160.": Unclear,
		"Carol has 160, and Sam has 120.": Stated,
	} {
		if got := Prove(facts, answer, Context{})[0]; got.Outcome != want {
			t.Errorf("%q: got %v, want %d", answer, got, want)
		}
	}
}
