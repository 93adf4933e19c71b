package plan

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"pgtrial/internal/supabase/rest/apierr"
	"pgtrial/internal/supabase/rest/request"
	"pgtrial/internal/supabase/rest/schema"
)

// Node reads one table: the top level, or an embed.
type Node struct {
	Table schema.Name
	// Alias is what SQL calls the table, or empty for its own name. JoinAlias is what
	// the parent's SQL calls this node's result. Both show in PostgreSQL's errors.
	Alias, JoinAlias string

	Name, Key     string // as the request names it, and as the output does
	Via           *schema.Relationship
	Inner, Spread bool

	Columns  []Column
	Children []*Node
	Where    []Condition
	Order    []Order
	Range    request.Range
}

// Empty reports whether n is embedded only to be filtered on, and outputs nothing.
func (n *Node) Empty() bool {
	return len(n.Columns) == 0 && !slices.ContainsFunc(n.Children, func(child *Node) bool { return !child.Empty() })
}

// filters lists n's conditions, out of their groups.
func (n *Node) filters() (all []Condition) {
	for todo := slices.Clone(n.Where); len(todo) > 0; todo = append(todo[1:], todo[0].Group...) {
		if todo[0].Group == nil {
			all = append(all, todo[0])
		}
	}
	return all
}

// Field is a request's field with what the schema says of it.
type Field struct {
	request.Field
	ToJSON  bool   // it is not JSON, and must be made so before a path is followed
	Convert string // the domain's own function for the value, as SQL
}

// Column is an output of a Node.
type Column struct {
	Field
	Alias, Cast              string
	Aggregate, AggregateCast string
}

// Condition is a filter, a Group of them, or a test of whether Embed found anything.
type Condition struct {
	Filter   request.Condition
	Field    Field
	ToVector bool // a text search must first make a tsvector of the field
	Group    []Condition
	Embed    *Node
}

// Order sorts by a field of the node's own table, or of Embed's result.
type Order struct {
	Field            Field
	Embed            *Node
	Direction, Nulls string
}

type planner struct {
	*schema.Schema
	request *request.Request
	writes  bool
}

func (pl planner) read(table schema.Name) (*Node, error) {
	r := pl.request
	root := &Node{Table: table, Range: request.All}
	if r.RPC || pl.writes {
		root.Alias = table.Name
	}
	if err := pl.fill(root, r.Select, 1, false); err != nil {
		return nil, err
	}
	for _, f := range r.Filters {
		n, err := root.find(f.Path)
		if err != nil {
			return nil, err
		}
		// A write's own filters choose the rows that it changes, not those that it returns.
		if n != root || !pl.writes {
			n.Where = append(n.Where, pl.condition(n, f.Value))
		}
	}
	for _, o := range r.Orders {
		n, err := root.find(o.Path)
		if err == nil {
			n.Order, err = pl.orders(n, o.Value)
		}
		if err != nil {
			return nil, err
		}
	}
	if pl.writes {
		return root, nil
	}
	if r.Prefer.Count != "" && root.repeats() > maxRepeats {
		return nil, apierr.New(http.StatusBadRequest, 100, "The query is too complex to count").
			Detailed("An embedded resource would be tested more than %d times", maxRepeats)
	}
	for _, rows := range append(slices.Clone(r.Ranges), request.At[request.Range]{Value: r.Range}) {
		n, err := root.find(rows.Path)
		if err != nil {
			return nil, err
		}
		n.Range = rows.Value
	}
	if pl.Config.MaxRows > 0 {
		root.limit(pl.Config.MaxRows)
	}
	return root, nil
}

// maxRepeats bounds repeats, which can double at each level of embedding.
const maxRepeats = 64

// repeats returns the most times that a count of n's rows spells out any one embed:
// once for each test of whether it found anything, in each copy of its parent.
func (n *Node) repeats() int {
	tests := map[*Node]int{}
	for _, c := range n.filters() {
		tests[c.Embed]++
	}
	most := 1
	for _, child := range n.Children {
		if child.Inner {
			tests[child]++
		}
		most = max(most, tests[child]*child.repeats())
	}
	return min(most, maxRepeats+1)
}

func (n *Node) limit(rows int64) {
	n.Range = n.Range.Cap(rows)
	for _, child := range n.Children {
		child.limit(rows)
	}
}

func (n *Node) find(path []string) (*Node, error) {
	for _, name := range path {
		i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Name == name || child.Key == name })
		if i < 0 {
			return nil, notEmbedded(name)
		}
		n = n.Children[i]
	}
	return n, nil
}

func (n *Node) child(key string) *Node {
	if i := slices.IndexFunc(n.Children, func(child *Node) bool { return child.Key == key }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

func notEmbedded(name string) error {
	return apierr.New(http.StatusBadRequest, 108, "'%s' is not an embedded resource in this request", name).
		Hinted("Verify that '%s' is included in the 'select' query parameter.", name)
}

// fill gives n its columns and embeds. byName says that * must be spelt out,
// because something above groups by each column or gathers each into an array.
func (pl planner) fill(n *Node, items []request.Item, depth int, byName bool) error {
	aggregates := slices.ContainsFunc(items, func(item request.Item) bool { return item.Aggregate != "" })
	if aggregates && !pl.Config.Aggregates {
		return apierr.New(http.StatusBadRequest, 123, "Use of aggregate functions is not allowed")
	}
	manySpread := n.Spread && !n.Via.ToOne()
	byName = byName || aggregates || manySpread
	for _, item := range items {
		if item.Embed == nil {
			n.Columns = append(n.Columns, pl.columns(n, item, byName)...)
			continue
		}
		via, err := pl.relationship(n.Table, item.Name, item.Embed.Hint)
		if err != nil {
			return err
		}
		child := &Node{
			Table: via.To, Name: item.Name, Key: cmp.Or(item.Alias, item.Name), Via: via, Inner: item.Embed.Inner,
			Spread: item.Embed.Spread, Range: request.All,
		}
		child.JoinAlias = shortened(n.Table.Name+"_"+child.Key, depth, len(n.Children))
		if via.Cardinality != schema.ManyToMany {
			child.Alias = shortened(via.To.Name, depth, 0)
		}
		if err := pl.fill(child, item.Embed.Items, depth+1, byName); err != nil {
			return err
		}
		n.Children = append(n.Children, child)
	}
	if manySpread && n.Aggregates() {
		return apierr.New(http.StatusBadRequest, 127, "Feature not implemented").
			Detailed("Aggregates are not implemented for one-to-many or many-to-many spreads.")
	}
	return nil
}

// shortened returns name_depth. PostgreSQL cuts a name at 63 bytes, which would
// lose the depth, so a long one is replaced.
func shortened(name string, depth, sibling int) string {
	if len(name) > 60 {
		name = fmt.Sprintf("pgrst_%d", sibling)
	}
	return fmt.Sprintf("%s_%d", name, depth)
}

// Aggregates reports whether n outputs an aggregate: its own, or a spread one's.
func (n *Node) Aggregates() bool {
	return slices.ContainsFunc(n.Columns, func(c Column) bool { return c.Aggregate != "" }) ||
		slices.ContainsFunc(n.Children, func(child *Node) bool { return child.Spread && child.Aggregates() })
}

func (pl planner) columns(n *Node, item request.Item, byName bool) (columns []Column) {
	table := pl.Tables[n.Table]
	converted := func(c schema.Column) bool { return pl.Converters[[2]string{c.Type, "json"}] != "" }
	if item.Name == "*" && item.Aggregate == "" && table != nil && (byName || slices.ContainsFunc(table.Columns, converted)) {
		for _, c := range table.Columns {
			columns = append(columns, pl.column(n, request.Item{Field: request.Field{Name: c.Name}}))
		}
		return columns
	}
	return []Column{pl.column(n, item)}
}

func (pl planner) column(n *Node, item request.Item) Column {
	c := Column{
		Field: pl.field(n, item.Field), Alias: item.Alias, Cast: item.Cast, Aggregate: item.Aggregate, AggregateCast: item.AggregateCast,
	}
	if known := pl.Tables[n.Table].Column(item.Name); known != nil {
		c.Convert = pl.Converters[[2]string{known.Type, "json"}]
	}
	switch {
	case c.Alias != "", c.Aggregate != "" && !n.Spread:
	case c.Aggregate != "":
		c.Alias = c.Aggregate
	case c.Path != nil || c.Convert != "":
		c.Alias = c.Name
		for _, step := range c.Path {
			if !step.Index {
				c.Alias = step.Key
			}
		}
	}
	return c
}

func (pl planner) field(n *Node, f request.Field) Field {
	known := pl.Tables[n.Table].Column(f.Name)
	return Field{Field: f, ToJSON: f.Path != nil && (known == nil || known.Type != "json" && known.Type != "jsonb")}
}

func (pl planner) condition(n *Node, filter request.Condition) Condition {
	c := Condition{Filter: filter, Field: pl.field(n, filter.Field)}
	for _, member := range filter.Group {
		c.Group = append(c.Group, pl.condition(n, member))
	}
	if filter.Op == "is" && filter.Value == "null" && filter.Path == nil {
		c.Embed = n.child(filter.Name)
	}
	if known := pl.Tables[n.Table].Column(filter.Name); known != nil {
		c.Field.Convert = pl.Converters[[2]string{"text", known.Type}]
		c.ToVector = request.Operators[filter.Op].Search != "" && known.BaseType != "tsvector"
	}
	return c
}

func (pl planner) orders(n *Node, terms []request.Order) (orders []Order, err error) {
	for _, term := range terms {
		o := Order{Field: pl.field(n, term.Field), Direction: term.Direction, Nulls: term.Nulls}
		if term.Embed != "" {
			if o.Embed, o.Field.ToJSON = n.child(term.Embed), false; o.Embed == nil {
				return nil, notEmbedded(term.Embed)
			}
			if !o.Embed.Via.ToOne() {
				return nil, apierr.New(http.StatusBadRequest, 118, "A related order on '%s' is not possible", term.Embed).
					Detailed("'%s' and '%s' do not form a many-to-one or one-to-one relationship", n.Table.Name, term.Embed)
			}
		}
		orders = append(orders, o)
	}
	return orders, nil
}
