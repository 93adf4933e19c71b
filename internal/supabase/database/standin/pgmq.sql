-- Queues can be made and sent to, and not read through pgmq's functions.

grant all on schema pgmq to postgres with grant option;

create table pgmq.meta (queue_name varchar primary key, is_partitioned boolean not null default false, is_unlogged boolean not null default false, created_at timestamptz not null default now());
create type pgmq.message_record as (msg_id bigint, read_ct integer, enqueued_at timestamptz, vt timestamptz, message jsonb, headers jsonb);
grant all on pgmq.meta to postgres with grant option;

create function pgmq.create(queue_name text) returns void language plpgsql as $$
begin
  execute format(
    'create table if not exists pgmq.%1$I (msg_id bigint generated always as identity primary key, read_ct integer not null default 0,
       enqueued_at timestamptz not null default now(), vt timestamptz not null, message jsonb, headers jsonb);
     create table if not exists pgmq.%2$I (like pgmq.%1$I, archived_at timestamptz not null default now())',
    'q_' || lower(queue_name), 'a_' || lower(queue_name));
  insert into pgmq.meta values ($1) on conflict do nothing;
end
$$;

create function pgmq.list_queues() returns setof pgmq.meta language sql stable as 'select * from pgmq.meta';

create function pgmq.send(queue_name text, msg jsonb, delay integer default 0) returns setof bigint language plpgsql as $$
begin
  return query execute format('insert into pgmq.%I (vt, message) values ($1, $2) returning msg_id', 'q_' || lower(queue_name))
  using now() + make_interval(secs => delay), msg;
end
$$;
