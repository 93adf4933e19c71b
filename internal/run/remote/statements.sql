-- All times are the database's, so the machines' clocks need not agree.

-- name: announce
insert into pgtrial_queue.runs as r (id, sitting, version, cap_usd, work_order, terms)
values (@run, @sitting, @version, @cap, @order, @terms)
on conflict (id) do update
set sitting = @sitting, version = @version, cap_usd = @cap, work_order = @order, terms = coalesce(excluded.terms, r.terms), seen_at = now()

-- name: lead
update pgtrial_queue.runs set seen_at = case when sitting = @sitting then now() else seen_at end
where id = @run
returning sitting

-- name: sessions
-- Those of this coordinator, and those of workers that are busy elsewhere and may come.
select id, worker, state, reason, sitting = @sitting, seen_at > now() - @lease::interval
from pgtrial_queue.seats s
where sitting = @sitting
   or state in ('preparing', 'serving') and seen_at > now() - @lease::interval
  and not exists (select from pgtrial_queue.seats mine
                  where mine.sitting = @sitting and mine.worker = s.worker and mine.state in ('unable', 'objecting'))
order by seen_at

-- name: reap
-- Deletes the jobs that have ended, and those that no living worker holds.
delete from pgtrial_queue.river_job j
where queue = @run
  and (state in ('completed', 'cancelled', 'discarded')
       or state = 'running' and @rescue and attempted_at < now() - @lease::interval
          and not exists (select from pgtrial_queue.seats s where s.seen_at > now() - @lease::interval and j.id = any (s.holding)))
returning args, state::text, coalesce(errors[1] ->> 'error', '')

-- name: underWay
select coalesce(sum(spent_usd), 0),
       (select coalesce(jsonb_agg(args), '[]') from pgtrial_queue.river_job where queue = @run and state = 'running')
from pgtrial_queue.seats
where sitting = @sitting

-- name: posted
-- One snapshot, so that a trial is seen as its job or as its result, and never as neither.
select id, args from pgtrial_queue.river_job where queue = @run
union all
select 0, trial from pgtrial_queue.results where run = @run

-- name: withdraw
delete from pgtrial_queue.river_job where id = any (@jobs) and state = 'available'

-- name: results
select id, trial, result from pgtrial_queue.results where run = @run order by id limit @most

-- name: remove
-- The run, if it is still this sitting's, and any that nobody has come back for.
with kept as (
  select id from pgtrial_queue.runs where sitting <> @sitting and seen_at > now() - @kept::interval
), jobs as (
  delete from pgtrial_queue.river_job where queue not in (select id from kept)
), queues as (
  delete from pgtrial_queue.river_queue where name not in (select id from kept)
)
delete from pgtrial_queue.runs where id not in (select id from kept)

-- name: next
select id, sitting, version, cap_usd
from pgtrial_queue.runs r
where seen_at > now() - @lease::interval
  and not exists (select from pgtrial_queue.seats s where s.sitting = r.sitting and worker = @worker and state in ('unable', 'objecting'))
  and (cap_usd = 0 or cap_usd > (select coalesce(sum(spent_usd), 0) from pgtrial_queue.seats s where s.sitting = r.sitting))
order by created_at
limit 1

-- name: heartbeat
-- Stores a worker's state. Returns whether its coordinator still leads the run, whether it is alive, and what others have spent.
with run as (
  select * from pgtrial_queue.runs where id = @run for key share
), seat as (
  insert into pgtrial_queue.seats (id, run, sitting, worker, state, reason, spent_usd, holding)
  select @seat::text, id, @sitting::text, @worker::text, @state::text, @reason::text, @spent::float8, @holding::bigint[] from run
  on conflict (id) do update set state = @state, reason = @reason, spent_usd = @spent, holding = @holding, seen_at = now()
)
select sitting = @sitting, seen_at > now() - @lease::interval,
       (select coalesce(sum(spent_usd), 0) from pgtrial_queue.seats where sitting = @sitting and id <> @seat)
from run

-- name: agree
update pgtrial_queue.runs set terms = coalesce(terms, @terms) where id = @run returning terms

-- name: deliver
insert into pgtrial_queue.results (run, trial, result)
select id, @trial::jsonb, @result::bytea from pgtrial_queue.runs where id = @run for key share
on conflict do nothing
