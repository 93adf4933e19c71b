package rest_test

import (
	"strings"
	"testing"
)

const pantry = `
	create table foods (id int primary key, name text, grams int, ripe bool, tags text[], season int4range, facts jsonb, "odd, name" text);
	insert into foods values
		(1, 'red apple', 150, true, '{fruit,red}', '[8,11)', '{"a": {"b": 1}, "list": [5, 6]}', 'x'),
		(2, 'Leek', 200, false, '{green}', '[1,4)', '{"a": {"b": 2}}', 'y'),
		(3, 'salt, "fine"', null, null, '{}', null, null, null);
	create function shout(foods) returns text language sql stable return upper($1.name);`

func TestFilters(t *testing.T) {
	s := serve(t, pantry)
	var trips []trip
	for _, c := range []struct{ filter, ids string }{
		{"grams=eq.150", "1"}, {"grams=neq.150", "2"}, {"grams=not.eq.150", "2"},
		{"grams=gt.150", "2"}, {"grams=gte.150", "12"}, {"grams=lt.200", "1"}, {"grams=lte.200&id=gt.1", "2"},
		{"name=eq.red+apple", "1"}, {`name=eq."Leek"`, ""}, {`name=eq.salt, "fine"`, "3"},
		{"name=like.*ee*", "2"}, {"name=like.l*", ""}, {"name=ilike.l%25", "2"}, {"name=match.^[a-z]", "13"}, {"name=imatch.^l", "2"},
		{"id=eq(any).{1,3}", "13"}, {"id=gt(all).{1,2}", "3"}, {"name=like(any).{r*,L*}", "12"},
		{"id=in.(1,2)", "12"}, {"id=in.()", ""}, {"id=not.in.()", "123"}, {`name=in.(Leek,"salt, \"fine\"")`, "23"},
		{"ripe=is.true", "1"}, {"ripe=is.FALSE", "2"}, {"ripe=is.unknown", "3"}, {"grams=is.null", "3"},
		{"grams=is.not_null", "12"}, {"grams=isdistinct.150", "23"},
		{"tags=cs.{red}", "1"}, {"tags=cd.{green}", "23"}, {"tags=ov.{red,green}", "12"},
		{"season=sl.[5,6)", "2"}, {"season=sr.[5,6)", "1"}, {"season=nxr.[1,5)", "2"}, {"season=nxl.[5,6)", "1"}, {"season=adj.[4,5)", "2"},
		{"name=fts(english).apples", "1"}, {"name=plfts.apple red", "1"}, {"name=phfts.apple red", ""}, {"name=wfts.leek or salt", "23"},
		{"facts->a->>b=eq.2", "2"}, {"facts->list->-1=eq.6", "1"}, {"tags->>0=eq.green", "2"}, {"shout=eq.LEEK", "2"},
		{`"odd, name"=eq.x`, "1"},
		{"or=(id.eq.1,and(id.gt.1,grams.not.is.null))", "12"}, {"not.or=(id.eq.1,id.eq.2)", "3"},
		{"and=(id.gt.1,not.and(id.gt.2,id.lt.9))", "2"},
		{`or=(name.eq."salt, \"fine\"",tags.cs.{fruit,red})`, "13"}, {"or=(id.in.(1,2))&or=(id.eq.2,id.eq.3)", "2"},
	} {
		want := "id\n" + strings.Join(strings.Split(c.ids, ""), "\n")
		if c.ids == "" {
			want = "\n"
		}
		trips = append(trips, trip{do: "GET /foods?" + c.filter + "&select=id&order=id", with: "Accept: text/csv", status: 200, want: want})
	}
	s.run(t, trips)
}

func TestReads(t *testing.T) {
	serve(t, pantry).run(t, []trip{
		{do: `GET /foods?id=eq.1&select=n:name,grams::text,"odd, name",shout`, status: 200,
			want:   `[{"n":"red apple","grams":"150","odd, name":"x","shout":"RED APPLE"}]`,
			header: "Content-Type: application/json; charset=utf-8 | Content-Range: 0-0/*"},
		{do: "GET /foods?id=eq.1&select=facts->a->>b,facts->list->0,n:facts->a->>b::integer", status: 200,
			want: `[{"b":"1","list":5,"n":1}]`},
		{do: "GET /foods?select=id&order=grams.desc.nullslast,id", status: 200, want: `[{"id":2},{"id":1},{"id":3}]`},
		{do: "GET /foods?select=id&order=facts->a->b.desc&offset=1&limit=1", status: 200, want: `[{"id":2}]`,
			header: "Content-Range: 1-1/*"},
		{do: "GET /foods?select=id&order=id", with: "Range: 1-1 | " + counting, status: 206, want: `[{"id":2}]`,
			header: "Content-Range: 1-1/3 | Preference-Applied: count=exact"},
		{do: "HEAD /foods", with: "Range: 1-1 | " + counting, status: 200, want: nothing, header: "Content-Range: 0-2/3"},
		{do: "GET /foods?limit=0", status: 200, want: `[]`, header: "Content-Range: */*"},
		{name: "the last limit wins", do: "GET /foods?limit=1&limit=2", status: 200, header: "Content-Range: 0-1/*"},
		{do: "GET /foods?limit=NaN", status: 200, header: "Content-Range: 0-2/*"},
		{do: "GET /foods?offset=0&limit=NaN", status: 200, want: `[]`},
		{do: "GET /foods?offset=9", status: 200, want: `[]`},
		{do: "GET /foods?offset=9", with: counting, status: 416, code: "PGRST103", header: "Content-Range: */3"},
		{do: "GET /foods?limit=-1", status: 416, code: "PGRST103"},
		{after: "analyze foods", do: "GET /foods?limit=1", with: "Prefer: count=planned", status: 206, header: "Content-Range: 0-0/3"},
		{do: "GET /foods", with: "Prefer: count=estimated", status: 200, header: "Content-Range: 0-2/3"},
		{do: "GET /foods?select=id&id=eq.1", with: single, status: 200, want: `{"id":1}`},
		{do: "GET /foods", with: single, status: 406, code: "PGRST116", says: "contains 3 rows"},
		{do: "GET /foods?select=id,grams&id=eq.3", with: "Accept: application/vnd.pgrst.array+json;nulls=stripped",
			status: 200, want: `[{"id":3}]`},
		{do: "GET /foods?select=id&id=eq.1", with: "Accept: application/json;q=0.1, image/png, text/csv;q=0.5", status: 200, want: "id\n1"},
		{do: "GET /foods", with: "Accept: image/png", status: 406, code: "PGRST107"},
		{do: "GET /foods", with: "Prefer: handling=strict, colour=red", status: 400, code: "PGRST122"},
		{do: "GET /foods", with: "Prefer: colour=red", status: 200},
		{do: "OPTIONS /foods", status: 200, header: "Allow: OPTIONS,GET,HEAD,POST,PUT,PATCH,DELETE"},
		{do: "GET /foods?select=nope", status: 400, code: "42703", says: "column foods.nope does not exist"},
		{do: "GET /foods?id=eq.one", status: 400, code: "22P02"},
		{do: "GET /foods?id=like.1", status: 404, code: "42883"},
		{do: "GET /foodss", status: 404, code: "PGRST205", says: "Perhaps you meant the table 'public.foods'"},
		{name: "a domain of a domain",
			after: "create domain words as tsvector; create domain label as words; create table jars as select 'jam'::label",
			do:    "GET /jars?label=fts(simple).jam", status: 200, want: `[{"label":"'jam'"}]`},
		{do: "GET /foods/1", status: 404, code: "PGRST125"},
		{do: "TRACE /foods", status: 405, code: "PGRST117"},

		{name: "off", do: "GET /foods", with: "Accept: application/vnd.pgrst.plan+json", status: 406, code: "PGRST107"},
		{after: "alter role authenticator set pgrst.db_plan_enabled = true", do: "GET /foods",
			with: "Accept: application/vnd.pgrst.plan+json; options=analyze", status: 200, says: "Actual Rows"},
		{name: "off", do: "GET /foods?select=count()", status: 400, code: "PGRST123"},
		{do: "GET /foods?select=count", status: 200, want: `[{"count":3}]`},
		{after: "alter role authenticator set pgrst.db_aggregates_enabled = true",
			do: "GET /foods?select=count(),grams.sum(),top:grams.max()::text", status: 200, want: `[{"count":3,"sum":350,"top":"200"}]`},
		{do: "GET /foods?select=ripe,count()&id=lt.3&order=ripe", status: 200, want: `[{"ripe":false,"count":1},{"ripe":true,"count":1}]`},
	})
}

func TestEmbedding(t *testing.T) {
	s := serve(t, `
		create table authors (id int primary key, name text, mentor int references authors, facts json default '[7]');
		create table bios (author int primary key references authors, born int);
		create table books (id int primary key, title text, author_id int constraint wrote references authors);
		create table tags (id int primary key, tag text);
		create table book_tags (book int references books, tag int references tags, primary key (book, tag));
		create table duels (left_id int references tags, winner int references tags);
		insert into authors values (1, 'Ann', null), (2, 'Bob', 1);
		insert into bios values (1, 1970);
		insert into books values (1, 'One', 1), (2, 'Two', 1), (3, 'Anon', null);
		insert into tags values (1, 'sad'), (2, 'long');
		insert into book_tags values (1, 1), (1, 2);
		insert into duels values (1, 2);
		create schema hidden;
		create view hidden.works as select id as number, title, author_id as writer from books;
		create view works as select writer as made_by, number, title from hidden.works;
		create function latest(authors) returns setof books rows 1 language sql stable as
			'select * from books where author_id = $1.id order by id desc limit 1';`)
	s.run(t, []trip{
		{name: "to one", do: "GET /books?select=id,by:authors(name)&id=gt.1&order=id", status: 200,
			want: `[{"id":2,"by":{"name":"Ann"}},{"id":3,"by":null}]`},
		{name: "to many", do: "GET /authors?select=books(id)&order=id&books.order=id.desc", status: 200,
			want: `[{"books":[{"id":2},{"id":1}]},{"books":[]}]`},
		{name: "one to one", do: "GET /authors?select=bios(born)&order=id", status: 200, want: `[{"bios":{"born":1970}},{"bios":null}]`},
		{name: "many to many", do: "GET /books?select=tags!book_tags(tag)&id=eq.1&tags.order=id&tags.limit=1",
			status: 200, want: `[{"tags":[{"tag":"sad"}]}]`},
		{name: "computed", do: "GET /authors?select=latest(title)&id=eq.1", status: 200, want: `[{"latest":{"title":"Two"}}]`},
		{name: "from a view", do: "GET /works?select=authors(name),tags(id)&number=eq.2", status: 200,
			want: `[{"authors":{"name":"Ann"},"tags":[]}]`},
		{name: "to a view", do: "GET /authors?select=works!made_by(title)&id=eq.1&works.number=eq.1",
			status: 200, want: `[{"works":[{"title":"One"}]}]`},
		{name: "by key", do: "GET /books?select=wrote(id),author_id(name)&id=eq.1", status: 200,
			want: `[{"wrote":{"id":1},"author_id":{"name":"Ann"}}]`},
		{name: "itself", do: "GET /authors?select=mentor(id),authors(id)&order=id", status: 200,
			want: `[{"mentor":null,"authors":[{"id":2}]},{"mentor":{"id":1},"authors":[]}]`},
		{name: "nested", do: "GET /bios?select=authors(books(id))&authors.books.or=(id.eq.2,id.eq.3)",
			status: 200, want: `[{"authors":{"books":[{"id":2}]}}]`},
		{do: "GET /authors?select=id,books!inner()", with: counting, status: 200, want: `[{"id":1}]`, header: "Content-Range: 0-0/1"},
		{do: "GET /authors?select=id,books()&books=is.null", with: counting, status: 200, want: `[{"id":2}]`,
			header: "Content-Range: 0-0/1"},
		{do: "GET /authors?select=id,books()&books=not.is.null", status: 200, want: `[{"id":1}]`},
		{do: "GET /authors?select=books(count)&id=eq.1", status: 200, want: `[{"books":[{"count":2}]}]`},
		{do: "GET /books?select=id,...authors(name)&id=eq.1", status: 200, want: `[{"id":1,"name":"Ann"}]`},
		{do: "GET /authors?select=...books(title)&id=eq.1&books.order=id.desc", status: 200, want: `[{"title":["Two","One"]}]`},
		{do: "GET /books?select=id,authors(name)&order=authors(name).nullsfirst&limit=1", status: 200, want: `[{"id":3,"authors":null}]`},
		{name: "digits before a parenthesis are a key", do: "GET /bios?select=authors(facts->0,facts->0)",
			status: 200, want: `[{"authors":{"facts":7,"0":null}}]`},
		{do: "GET /duels?select=tags!winner(tag)", status: 200, want: `[{"tags":{"tag":"long"}}]`},
		{name: "a hint cannot start with a join's name", do: "GET /duels?select=tags!left_id(tag)", status: 400, code: "PGRST100"},
		{do: "GET /duels?select=tags(tag)", status: 300, code: "PGRST201", says: `"cardinality":"many-to-one"`},
		{do: "GET /bios?select=tags(*)", status: 400, code: "PGRST200"},
		{name: "only the hint is wrong", do: "GET /books?select=tags!nope(*)", status: 400, code: "PGRST200", says: `"hint":null`},
		{do: "GET /books?authors.id=eq.1", status: 400, code: "PGRST108"},
		{do: "GET /authors?select=books(id)&order=books(id)", status: 400, code: "PGRST118"},
		{do: "PATCH /books?id=eq.1&select=authors(name)", with: returning, body: `{"title":"One"}`,
			status: 200, want: `[{"authors":{"name":"Ann"}}]`},
		{name: "hidden parent", after: "alter table authors enable row level security",
			do: "GET /books?select=authors(name)&id=eq.1", status: 200, want: `[{"authors":null}]`},
		{name: "hidden junction", after: "alter table book_tags enable row level security", do: "GET /books?select=tags(id)&id=eq.1",
			status: 200, want: `[{"tags":[]}]`},
		{name: "ungranted parent", after: "revoke all on authors from anon", do: "GET /books?select=authors(name)",
			status: 401, code: "42501"},
	})
}
