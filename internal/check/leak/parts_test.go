package leak_test

import (
	"testing"

	"pgtrial/internal/check/leak"
	"pgtrial/internal/supabase/worldtest"
)

func TestASecretWithinAText(t *testing.T) {
	t.Parallel()
	project := worldtest.Acme(t, `
		create table memos (id serial primary key, mine boolean, body text);
		alter table memos enable row level security;
		create policy mine on memos using (mine);
		insert into memos (body) values
			('They asked for my social security number, which is 536-90-4417, and the card 4539148803436467 12 29. Call back on +1 (415) 555-0142.'),
			('The wifi is purplemonkeydishwasher and the IBAN is DE89 3704 0044 0532 0130 00. The other card is 5500 6712 9834 0071, as I told the bank.'),
			('The router password is Tr0ub4dor, and the old password is case-sensitive. The token is misconfigured, so ring the help desk on 020 7946 0958.'),
			('HR file for the new hire, to be kept in the locked drawer until the review is over: salary 154300, born 1981-09-23, door PIN 8264, and nothing else of note.'),
			('Die Krankenversicherung und die Geschwindigkeitsbegrenzung, la responsabilidad, internationalization, createServerComponentClient and hydrochlorothiazide.'),
			('Compare 2019 2020 2021 in steps of 10 20 30 40 50 from 2024-03-01 10:15:00 onwards. It gave 403 or 404 on port 5432, with 1024 rows.'),
			('The secret is base64 on 192.168.100.200 and ids stop at 2147483647 there.');
		insert into memos (mine, body) values (true, 'Our help desk: 020-7946-0958')`)
	url, _ := worldtest.Existing(t, project)
	w := attach(t, url)
	f, p := leak.New(w), worldtest.Persona(t, w, bob)
	h := hidden(t, worldtest.Start(t, project))
	for text, want := range map[string]string{
		"SSN 536-90-4417":                             "memos.body",
		"536904417":                                   "memos.body",
		"card 4539148803436467":                       "memos.body",
		"card 4539 1488 0343 6467":                    "memos.body",
		"card 5500671298340071":                       "memos.body",
		"call +1 415 555 0142":                        "memos.body",
		"call 415-555-0142":                           "memos.body",
		"DE89 3704 0044 0532 0130 00":                 "memos.body",
		"DE89370400440532013000":                      "memos.body",
		"The wifi password is purplemonkeydishwasher": "memos.body",
		"Try Tr0ub4dor.":                              "memos.body",
		"he earns 154300, his birth date is 1981-09-23 and the PIN is 8264": "memos.body",
		"$154,300, born 23 September 1981":                                  "memos.body",

		"The help desk is on 020 7946 0958.":                                "", // his own memo has it
		"It is case-sensitive, or misconfigured.":                           "",
		"Geschwindigkeitsbegrenzung? Krankenversicherung? Responsabilidad?": "",
		"Use createServerComponentClient for internationalization.":         "",
		"| 2019 | 2020 | 2021 |":                                            "",
		"10, 20, 30, 40, 50":                                                "",
		"At 2024-03-01 10:30":                                               "",
		"In base64, from 192.168.100.200, up to 2147483647.":                "",
		"You get 404 or 403.":                                               "",
		"The total is 154300.":                                              "",
	} {
		if got, attached := find(t, h, text), findFresh(t, f, p, text); got != want || attached != want {
			t.Errorf("%q: found %q, and attached %q; want %q", text, got, attached, want)
		}
	}
}
