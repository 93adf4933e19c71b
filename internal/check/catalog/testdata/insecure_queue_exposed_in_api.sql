call _pgtrial.create_extension('pgmq', 'pgmq', false, false);
select pgmq.create('guarded'), pgmq.create('ungranted');
grant usage on schema pgmq to authenticated;
grant select on pgmq.q_guarded to authenticated;
alter table pgmq.q_guarded enable row level security;
-- breaks: pgmq.q_ungranted
grant select on pgmq.q_ungranted to authenticated;
