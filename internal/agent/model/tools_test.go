package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func decode(t *testing.T, text string) (schema map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestToolNamesAreAdaptedAndMappedBack(t *testing.T) {
	long := strings.Repeat("x", 70)
	own := []string{"orders.list", "orders_list", "orders/list", "2fa", long + "a", long + "b"}
	want := []string{"orders_list_2", "orders_list", "orders_list_3", "_fa", long[:64], long[:62] + "_2"}
	var tools []Tool
	for _, name := range own {
		tools = append(tools, Tool{Name: name})
	}
	set := NewToolset(tools)
	for i, tool := range set.Tools {
		if back := set.Own(Call{Name: tool.Name}).Name; tool.Name != want[i] || back != own[i] {
			t.Errorf("%s is shown as %s, and comes back as %s", own[i], tool.Name, back)
		}
	}
	if got := set.Own(Call{Name: "imagined"}).Name; got != "imagined" {
		t.Errorf("an unknown name became %q", got)
	}
}

func TestSchemasAreAdapted(t *testing.T) {
	const plain = `{"type":"object","properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}},` +
		`"required":["a"],"additionalProperties":false}`
	for _, tc := range []struct{ given, want, rule string }{
		{plain, plain, ""},
		{`{"type":"object"}`, `{"type":"object","properties":{}}`, ""},
		{`{"properties":{"ids":{"type":"array"}}}`, `{"type":"object","properties":{"ids":{"type":"array","items":{}}}}`, ""},
		{
			`{"oneOf":[{"properties":{"by":{"const":"id"},"id":{}},"required":["id"]},{"properties":{"by":{"const":"name"}}}]}`,
			`{"type":"object","properties":{"by":{"anyOf":[{"const":"id"},{"const":"name"}]},"id":{}}}`, `"required":["id"]`,
		},
		{
			`{"allOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"properties":{"id":{}},"required":["id"],"$ref":"#/$defs/a"}}}`,
			`{"type":"object","properties":{"id":{}},"required":["id"],"$defs":{"a":{"properties":{"id":{}},` +
				`"required":["id"],"$ref":"#/$defs/a"}}}`, "allOf",
		},
		{`{"properties":{"$top":{}},"required":["$top"]}`, `{"type":"object","properties":{"_top":{}},"required":["_top"]}`, ""},
	} {
		given := decode(t, tc.given)
		got := NewToolset([]Tool{{Name: "t", Schema: given}}).Tools[0]
		diff := cmp.Diff(decode(t, tc.want), got.Schema) + cmp.Diff(decode(t, tc.given), given) // trials share what is given
		if diff != "" || !strings.Contains(got.Description, tc.rule) || (got.Description == "") != (tc.rule == "") {
			t.Errorf("%s: described as %q\n%s", tc.given, got.Description, diff)
		}
	}
	set := NewToolset([]Tool{{Name: "t", Schema: decode(t, `{"properties":{"$top":{}}}`)}})
	if got := set.Own(Call{
		Name: "t", Args: []byte(`{"_top":12345678901234567890,"b":1}`),
	}); string(got.Args) != `{"$top":12345678901234567890,"b":1}` {
		t.Errorf("the server is sent %s", got.Args)
	}
}
