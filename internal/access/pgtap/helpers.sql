create temporary table pgtrial_personas (name text primary key, role text, claims text) on commit drop;
create temporary table pgtrial_rows (
  n serial, relation regclass, label text, marks text[], stored jsonb, partition oid, place tid
) on commit drop;

-- Inserts a row under a label. Its marks are values that no other row has.
create function pg_temp.make(relation regclass, label text, marks text[], columns text[], items text[]) returns void
language plpgsql as $$
begin
  execute format(
    'with made as (insert into %s as "the row" (%s) overriding system value values (%s) on conflict do nothing
       returning to_jsonb("the row".*), tableoid, ctid)
     insert into pg_temp.pgtrial_rows (relation, label, marks, stored, partition, place) select $1, $2, $3, * from made',
    relation, (select string_agg(quote_ident(c), ', ') from unnest(columns) c),
    (select string_agg(quote_nullable(i), ', ') from unnest(items) i))
  using relation, label, marks;
end $$;

-- Acts as a persona, as the Data API would, and returns their role.
create function pg_temp.become(persona text) returns text language plpgsql as $$
declare p record;
begin
  select * into strict p from pg_temp.pgtrial_personas where name = persona;
  perform set_config('request.jwt.claims', p.claims, true);
  execute format('set local role %I', p.role);
  return p.role;
end $$;

-- The columns of a relation on which a persona has a privilege, or all of them if there is none.
create function pg_temp.columns(persona text, privilege text, relation regclass) returns setof name language sql as $$
  select attname from (
    select attname, attnum, granted, bool_or(granted) over () as some_granted
    from pg_attribute, pg_temp.pgtrial_personas, has_column_privilege(role, relation, attnum, privilege) as granted
    where attrelid = relation and attnum > 0 and not attisdropped and name = persona
      and (privilege = 'select' or attgenerated = '') and (privilege <> 'update' or attidentity <> 'a')
  ) c where granted or not some_granted order by attnum
$$;

-- Whether an error is a refusal: by a privilege, a policy, a check option or the project's own code.
create function pg_temp.refusal(state text) returns boolean language sql as $$
  select state in ('42501', '44000') or state like 'P0%'
$$;

-- The rows that a query as a persona gives, or the code of an error other than a refusal. What it does is undone.
create function pg_temp.ask(persona text, query text, out answer jsonb, out failure text) language plpgsql as $$
begin
  perform pg_temp.become(persona);
  execute format('select jsonb_agg(to_jsonb("the row".*)) from (%s) "the row"', query) into answer;
  raise sqlstate 'PT000';
exception when others then
  if sqlstate <> 'PT000' and not pg_temp.refusal(sqlstate) then failure := 'error ' || sqlstate; end if;
end $$;

-- The labels of the rows of a table that a persona can read.
create function pg_temp.reads(persona text, relation regclass) returns text language sql as $$
  select coalesce(failure, (
    select string_agg(label, ', ' order by n) from pg_temp.pgtrial_rows r
    where r.relation = reads.relation and exists (select from jsonb_array_elements(answer) seen where stored @> seen)), 'none')
  from pg_temp.ask(persona, format('select %s from %s',
    (select string_agg(quote_ident(c), ', ') from pg_temp.columns(persona, 'select', relation) c), relation))
$$;

-- The same while a column has one value in each row of a table that takes it. That is undone.
create function pg_temp.reads_while(persona text, relation regclass, changed regclass, target text, item text) returns text
language plpgsql as $$
declare r record; changed_row jsonb; labels text;
begin
  set local session_replication_role = replica;
  for r in select * from pg_temp.pgtrial_rows made where made.relation = changed loop
    begin
      execute format('update %s as "the row" set %I = %L where tableoid = $1 and ctid = $2 returning to_jsonb("the row".*)',
        changed, target, item) into changed_row using r.partition, r.place;
      update pg_temp.pgtrial_rows set stored = changed_row where n = r.n;
    exception when integrity_constraint_violation or data_exception then
    end;
  end loop;
  set local session_replication_role = origin;
  labels := pg_temp.reads(persona, relation);
  raise sqlstate 'PT000';
exception when sqlstate 'PT000' then
  return labels;
end $$;

-- The labels of the rows, of any table, whose marks a view or a function gives a persona.
create function pg_temp.shows(persona text, source text) returns text language sql as $$
  select coalesce(failure, (
    select string_agg(relname || ' ' || label, ', ' order by n) from pg_temp.pgtrial_rows join pg_class on oid = relation
    where exists (select from unnest(marks) mark where strpos(lower(answer::text), lower(mark)) > 0)), 'none')
  from pg_temp.ask(persona, format('select %s from %s', case when source like '%()' then '*' else
    (select string_agg(quote_ident(c), ', ') from pg_temp.columns(persona, 'select', source::regclass) c) end, source))
$$;

-- The labels of the rows that a persona can insert, update or delete. With a column, the row is to get a new value in it.
-- A row is inserted after it has been taken out. It is updated or deleted through a cursor, so that only the policies
-- for writing decide, and not those for reading. What each attempt does is undone.
create function pg_temp.writes(persona text, command text, relation regclass, target text = null, item text = null)
returns text language plpgsql as $$
declare
  r record; here refcursor; names text; statement text; done bigint; before bigint; after bigint; labels text[];
  self text := current_user;
  counting text := case when target is not null then format('select count(*) from %s where %I::text = $1', relation, target) end;
begin
  if command <> 'delete' then
    select string_agg(quote_ident(c), ', ') into names
    from (select pg_temp.columns(persona, command, relation) limit case command when 'update' then 1 end) f (c);
  end if;
  if command = 'update' and target is not null then names := quote_ident(target); end if;
  statement := case command
    when 'insert' then 'insert into %1$s (%2$s) overriding system value select %2$s from jsonb_populate_record(null::%1$s, $1)'
    when 'update' then 'update %1$s set (%2$s) = (select %2$s from jsonb_populate_record(null::%1$s, $1)) where current of %3$I'
    else 'delete from %1$s where current of %3$I' end;
  for r in select * from pg_temp.pgtrial_rows made where made.relation = writes.relation order by n loop
    continue when r.stored ->> target = item;
    done := 0;
    here := null;
    begin
      if command = 'insert' then
        set local session_replication_role = replica;
        execute format('delete from %s where tableoid = $1 and ctid = $2', relation) using r.partition, r.place;
        set local session_replication_role = origin;
      else
        open here for execute format('select from %s where tableoid = $1 and ctid = $2 for update', relation)
        using r.partition, r.place;
        move here;
      end if;
      if target is not null then execute counting into before using item; end if;
      perform pg_temp.become(persona);
      execute format(statement, relation, names, coalesce(here::text, ''))
      using case when target is null then r.stored else r.stored || jsonb_build_object(target, item) end;
      get diagnostics done = row_count;
      if target is not null then -- a trigger may have put the old value back
        execute format('set local role %I', self);
        execute counting into after using item;
        done := after - before;
      end if;
      raise sqlstate 'PT000';
    exception when others then
      -- Policies are checked before keys, so a row that only a key stops has got past them.
      if sqlstate in ('23503', '23505', '23P01') or sqlstate = 'PT000' and done > 0 then
        labels := labels || r.label;
      elsif sqlstate <> 'PT000' and sqlstate not like '23%' and not pg_temp.refusal(sqlstate) then
        labels := labels || (r.label || ' error ' || sqlstate);
      end if;
    end;
  end loop;
  return coalesce(array_to_string(labels, ', '), 'none');
end $$;
