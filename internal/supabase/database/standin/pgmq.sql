-- Queues work, and cannot be partitioned.
--
-- The functions have the signatures of pgmq 1.5, and run with their caller's rights.

grant all on schema pgmq to postgres with grant option;

create table pgmq.meta (queue_name varchar primary key, is_partitioned boolean not null default false, is_unlogged boolean not null default false, created_at timestamptz not null default now());
grant all on pgmq.meta to postgres with grant option;

create type pgmq.message_record as (msg_id bigint, read_ct integer, enqueued_at timestamptz, vt timestamptz, message jsonb, headers jsonb);
create type pgmq.queue_record as (queue_name varchar, is_partitioned boolean, is_unlogged boolean, created_at timestamptz);
create type pgmq.metrics_result as (
  queue_name text, queue_length bigint, newest_msg_age_sec integer, oldest_msg_age_sec integer, total_messages bigint,
  scrape_time timestamptz, queue_visible_length bigint);

create function pgmq.format_table_name(queue_name text, prefix text) returns text language sql immutable
return lower(prefix || '_' || queue_name);

-- Puts a queue's table in place of %1$s in a statement, and its archive in place of %2$s.
create function pgmq._on(queue_name text, statement text) returns text language sql immutable
return format(statement, 'pgmq.' || quote_ident(pgmq.format_table_name(queue_name, 'q')), 'pgmq.' || quote_ident(pgmq.format_table_name(queue_name, 'a')));

create function pgmq._create(queue_name text, unlogged boolean) returns void language plpgsql as $$
begin
  if length(queue_name) >= 48 then
    raise 'queue name is too long, maximum length is 48 characters';
  elsif queue_name ~ '[$;'']|--' then
    raise 'queue name contains invalid characters: $, ;, --, or ''';
  end if;
  execute pgmq._on(queue_name, 'create ' || case when unlogged then 'unlogged' else '' end || ' table if not exists %1$s (
      msg_id bigint generated always as identity primary key, read_ct integer not null default 0,
      enqueued_at timestamptz not null default now(), vt timestamptz not null, message jsonb, headers jsonb);
    create table if not exists %2$s (
      msg_id bigint primary key, read_ct integer not null default 0, enqueued_at timestamptz not null default now(),
      archived_at timestamptz not null default now(), vt timestamptz not null, message jsonb, headers jsonb)');
  insert into pgmq.meta values ($1, false, unlogged) on conflict do nothing;
end
$$;

create function pgmq.create(queue_name text) returns void language sql as 'select pgmq._create($1, false)';
create function pgmq.create_non_partitioned(queue_name text) returns void language sql as 'select pgmq._create($1, false)';
create function pgmq.create_unlogged(queue_name text) returns void language sql as 'select pgmq._create($1, true)';
create function pgmq.list_queues() returns setof pgmq.queue_record language sql as 'table pgmq.meta';

create function pgmq.drop_queue(queue_name text) returns boolean language plpgsql as $$
begin
  execute pgmq._on(queue_name, 'drop table %1$s, %2$s');
  delete from pgmq.meta m where m.queue_name = $1;
  return true;
end
$$;
create function pgmq.drop_queue(queue_name text, partitioned boolean) returns boolean language sql as 'select pgmq.drop_queue($1)';

create function pgmq.purge_queue(queue_name text) returns bigint language plpgsql as $$
declare
  purged bigint;
begin
  execute pgmq._on(queue_name, 'select count(*) from %s') into purged;
  execute pgmq._on(queue_name, 'truncate %s');
  return purged;
end
$$;

create function pgmq.send_batch(queue_name text, msgs jsonb[], headers jsonb[], delay timestamptz) returns setof bigint language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'insert into %s (message, headers, vt) select *, $3 from unnest($1, $2) returning msg_id')
  using msgs, headers, delay;
end
$$;
create function pgmq.send(queue_name text, msg jsonb, headers jsonb, delay timestamptz) returns setof bigint language sql
as 'select pgmq.send_batch($1, array[$2], array[$3], $4)';

-- Of each, the headers and the delay can be left out, and the delay can be in seconds.
do $$
declare
  f record;
begin
  for f in
    select format('create function pgmq.%1$s(queue_name text, %2$s %3$s%4$s) returns setof bigint language sql as %5$L', name, message, type,
      format(more, type), format('select pgmq.%s($1, $2, %s::%s, %s)', name, headers, type, delay)) as source
    from (values ('send', 'msg', 'jsonb'), ('send_batch', 'msgs', 'jsonb[]')) as functions (name, message, type),
    (values ('', 'null', 'clock_timestamp()'),
      (', headers %s', '$3', 'clock_timestamp()'),
      (', delay timestamptz', 'null', '$3'),
      (', delay integer', 'null', 'clock_timestamp() + make_interval(secs => $3)'),
      (', headers %s, delay integer', '$3', 'clock_timestamp() + make_interval(secs => $4)')) as forms (more, headers, delay)
  loop
    execute f.source;
  end loop;
end
$$;

create function pgmq.read(queue_name text, vt integer, qty integer, conditional jsonb default '{}')
returns setof pgmq.message_record language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'with taken as (
      update %1$s set read_ct = read_ct + 1, vt = clock_timestamp() + make_interval(secs => $1)
      where msg_id = any (array(
        select msg_id from %1$s where vt <= clock_timestamp() and coalesce(message @> nullif($3, ''{}''), coalesce($3, ''{}'') = ''{}'')
        order by msg_id limit $2 for update skip locked))
      returning msg_id, read_ct, enqueued_at, vt, message, headers)
    select * from taken order by msg_id') using vt, qty, conditional;
end
$$;

-- It has its owner's right to sleep, which a guarded world takes from clients.
create function pgmq._wait(milliseconds integer) returns void language sql security definer set search_path = pg_catalog, pg_temp
as 'select pg_sleep(least($1, 1000) / 1000.0)';

create function pgmq.read_with_poll(
  queue_name text, vt integer, qty integer, max_poll_seconds integer default 5, poll_interval_ms integer default 100, conditional jsonb default '{}'
) returns setof pgmq.message_record language plpgsql as $$
declare
  deadline constant timestamptz := clock_timestamp() + make_interval(secs => max_poll_seconds);
begin
  while clock_timestamp() < deadline loop
    return query select * from pgmq.read(queue_name, vt, qty, conditional);
    exit when found;
    perform pgmq._wait(poll_interval_ms);
  end loop;
end
$$;

create function pgmq.pop(queue_name text) returns setof pgmq.message_record language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'delete from %1$s
    where msg_id = (select msg_id from %1$s where vt <= clock_timestamp() order by msg_id limit 1 for update skip locked)
    returning msg_id, read_ct, enqueued_at, vt, message, headers');
end
$$;

create function pgmq.set_vt(queue_name text, msg_id bigint, vt integer) returns setof pgmq.message_record language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'update %s set vt = clock_timestamp() + make_interval(secs => $2) where msg_id = $1
    returning msg_id, read_ct, enqueued_at, vt, message, headers') using msg_id, vt;
end
$$;

create function pgmq.delete(queue_name text, msg_ids bigint[]) returns setof bigint language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'delete from %s where msg_id = any ($1) returning msg_id') using msg_ids;
end
$$;
create function pgmq.delete(queue_name text, msg_id bigint) returns boolean language sql
as 'select count(*) > 0 from pgmq.delete($1, array[$2])';

create function pgmq.archive(queue_name text, msg_ids bigint[]) returns setof bigint language plpgsql as $$
begin
  return query execute pgmq._on(queue_name, 'with gone as (delete from %1$s where msg_id = any ($1) returning *)
    insert into %2$s (msg_id, read_ct, enqueued_at, vt, message, headers)
    select msg_id, read_ct, enqueued_at, vt, message, headers from gone returning msg_id') using msg_ids;
end
$$;
create function pgmq.archive(queue_name text, msg_id bigint) returns boolean language sql
as 'select count(*) > 0 from pgmq.archive($1, array[$2])';

create function pgmq.metrics(queue_name text) returns pgmq.metrics_result language plpgsql as $$
declare
  result pgmq.metrics_result;
begin
  execute pgmq._on(queue_name, 'select $1, count(*), extract(epoch from now() - max(enqueued_at)), extract(epoch from now() - min(enqueued_at)),
      coalesce(pg_sequence_last_value(pg_get_serial_sequence(%1$L, ''msg_id'')), 0), now(), count(*) filter (where vt <= now())
    from %1$s') into result using queue_name;
  return result;
end
$$;
create function pgmq.metrics_all() returns setof pgmq.metrics_result language sql
as 'select m.* from pgmq.meta q, pgmq.metrics(q.queue_name) m';
