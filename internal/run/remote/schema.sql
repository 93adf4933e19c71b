-- Every version of pgtrial that shares a queue reads these tables, so they can only grow.

create table pgtrial_queue.runs (
  id text primary key,            -- also the name of its queue in River
  sitting text not null,          -- the coordinator's id, which is new when the run is resumed
  version text not null,
  cap_usd float8 not null,        -- for this coordinator; 0 for none
  work_order bytea not null,
  terms bytea,                    -- what all its workers must have alike; null until one is ready
  created_at timestamptz not null default now(),
  seen_at timestamptz not null default now()
);

-- A row for each session: one worker's time with one coordinator of a run.
create table pgtrial_queue.seats (
  id text primary key,
  run text not null references pgtrial_queue.runs on delete cascade,
  sitting text not null,
  worker text not null,
  state text not null,
  reason text not null,           -- why it declined, or why the queue refuses one of its results
  spent_usd float8 not null,
  holding bigint[] not null,      -- the jobs that it has under way
  seen_at timestamptz not null default now()
);

-- A result waits here until it is on the coordinator's disk.
create table pgtrial_queue.results (
  id bigint generated always as identity primary key,
  run text not null references pgtrial_queue.runs on delete cascade,
  trial jsonb not null,
  result bytea not null,
  unique (run, trial)
);
