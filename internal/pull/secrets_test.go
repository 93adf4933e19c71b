package pull

import (
	"cmp"
	"strings"
	"testing"
)

func TestSecretsAreReplaced(t *testing.T) {
	t.Parallel()
	s, err := parseURL("postgres://u:own-pass-77@a.test/db")
	must(t, err)
	jwt := "eyJ" + strings.Repeat("a", 12) + ".eyJ" + strings.Repeat("b", 12) + ".sig"
	// In what is wanted, # and a number stands for a placeholder. The first is that of the URL's password. "" means no change.
	for sql, want := range map[string]string{
		"'Bearer " + jwt + "' || '" + jwt + "'":                                "'Bearer #2' || '#2'",
		"k := 'sk_" + "live_" + strings.Repeat("x", 20) + "'":                  "k := '#2'",
		"'https://hooks.slack.com/services/T0/B0/xyz'":                         "'https://hooks.slack.com/#2'",
		"dblink('host=h user=u password=word dbname=d')":                       "dblink('host=h user=u password=#2 dbname=d')",
		"'postgres://u:word@h/db', word":                                       "'postgres://u:#2@h/db', word",
		"'https://h/x?a=1&api_key=word'":                                       "'https://h/x?a=1&api_key=#2'",
		"jwt_secret constant text := 'open sesame';":                           "jwt_secret constant text := '#2';",
		"(h ->> 'x-api-key'::text) = 'k3y-of-ours'::text, 'k3y-of-ours'":       "(h ->> 'x-api-key'::text) = '#2'::text, '#2'",
		"json_build_object('apikey', 'k3y-of-ours', 'token', 'an0ther-one')":   "json_build_object('apikey', '#2', 'token', '#3')",
		"pgp_sym_encrypt(lower(x), 'word')":                                    "pgp_sym_encrypt(lower(x), '#2')",
		"f('q7Lm2Zr9Xw4Tb8Nc1Vd6Hs3Kj5')":                                      "f('#2')",
		"f('own-pass-77')":                                                     "f('#1')",
		"decode('9f8e7d6c5b4a39281706f5e4', 'hex')":                            "decode('000000000000000000000002', 'hex')",
		"token = '9f8e7d6c-5b4a-4928-9706-f5e4d3c2b1a0'::uuid":                 "token = '00000000-0000-4000-8000-000000000002'::uuid",
		"dblink('password=word host=h')":                                       "dblink('password=#2 host=h')",
		`SET "app.jwt_secret" TO 'word'`:                                       `SET "app.jwt_secret" TO '#2'`,
		"create role r login password 'word';":                                 "create role r login password '#2';",
		"current_setting('app.admin_password'::text) = 'word'":                 "current_setting('app.admin_password'::text) = '#2'",
		"IS 'staging password: hunter2hunter2'":                                "IS 'staging password: #2'",
		"hmac(x, 'word', 'sha256'), crypt('other', gen_salt('bf'))":            "hmac(x, '#2', 'sha256'), crypt('#3', gen_salt('bf'))",
		"'re_" + "aaaaaaaa_" + strings.Repeat("b", 20) + "', 'Token a1b2c3d4'": "'#2', 'Token #3'",

		"kind = 'InternationalWireTransferV2', hmac(x, key, 'sha256')":              "",
		"raise 'wrong password: try again'; format('create role r password %L', p)": "",
		"digest(token, 'sha256'), encode(secret, 'base64')":                         "",
		"token = 'refresh' and password = crypt(x, password)":                       "",
		"update users set password=new_password":                                    "",
		"'Bearer ' || key, format('Bearer %s', key), '?key=' || key":                "",
		"alphabet text := '0123456789abcdefghijklmnopqrstuvwxyz'":                   "",
		"user_id = '9f8e7d6c-5b4a-4928-9706-f5e4d3c2b1a0'":                          "",
	} {
		w := &writer{catalog: new(catalog), project: &Project{Files: []File{{Path: "a.sql", Text: "\n" + sql}}}}
		w.removeSecrets(s)
		if got := w.project.Files[0].Text[1:]; got != cmp.Or(strings.ReplaceAll(want, "#", "pgtrialremoved0"), sql) {
			t.Errorf("%s\nbecame %s\nwant   %s", sql, got, want)
		}
		if noted := strings.Contains(strings.Join(w.project.Notes, ""), "a.sql:2"); noted != (want != "") {
			t.Errorf("%s has the notes %q", sql, w.project.Notes)
		}
	}
}

func TestASettingKeepsItsValueOnlyIfThatIsNoSecret(t *testing.T) {
	t.Parallel()
	w := &writer{project: new(Project), catalog: &catalog{Settings: []setting{
		{Name: "app.stripe", Value: "odd"}, {Name: "app.gate_key", Value: "sesame"}, {Name: "app.mode", Value: "live"}, {Name: "app.tenant", Value: "0"},
	}}}
	code := []entry{{sql: []string{"select 'live', 'sesame'"}}}
	w.file("a.sql", "", append(statements(code), w.settingSQL(nil, code)...))
	s, err := parseURL("host=a.test")
	must(t, err)
	w.removeSecrets(s)
	for _, want := range []string{
		"select 'live', 'pgtrialremoved02'", `"stripe" = 'pgtrialremoved01'`, `"gate_key" = 'pgtrialremoved02'`, `"mode" = 'live'`, `"tenant" = '0'`,
	} {
		if text := w.project.Files[0].Text; !strings.Contains(text, want) {
			t.Errorf("%s\nlacks %s", text, want)
		}
	}
}
