-- graphile-worker installs its schema by a command. Jobs are dropped here.
create schema graphile_worker;
create function graphile_worker.add_job(
  identifier text, payload json default null, queue_name text default null, run_at timestamptz default null,
  max_attempts int default null, job_key text default null, priority int default null, flags text[] default null,
  job_key_mode text default null
) returns void language sql as '';
