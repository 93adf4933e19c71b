package database_test

import "testing"

// The claims run in order, on one queue.
func TestQueues(t *testing.T) {
	t.Parallel()
	holds(t, map[string]string{"migrations/1_a.sql": `
		create extension pgmq;
		select pgmq.create('Jobs'), pgmq.create_unlogged('odd "one"');
		-- The dashboard's wrappers in pgmq_public name their arguments.
		create schema pgmq_public;
		create function pgmq_public.read(queue_name text, sleep_seconds integer, n integer) returns setof pgmq.message_record
		language sql set search_path = '' as 'select * from pgmq.read(queue_name := queue_name, vt := sleep_seconds, qty := n)';`,
	},
		`select array_agg(id) = '{1,2,3}' from pgmq.send_batch('Jobs', array['{"n": 1}', '{"n": 2}', '{"n": 3}']::jsonb[]) id`,
		`select pgmq.send(queue_name := 'jobs', msg := '"late"', delay := 60) = 4`,
		`select pgmq.send('jobs', '[5]', '{"trace": 1}'::jsonb) = 5`,
		`select array_agg((msg_id, read_ct)::text) = '{"(1,1)","(2,1)"}' from pgmq_public.read('jobs', 30, 2)`,
		`select count(*) = 0 from pgmq.read('jobs', 30, 9, '{"n": 1}')`,
		`select array_agg(msg_id) = '{3}' from pgmq.read('jobs', 0, 9, '{"n": 3}')`,
		`select (queue_length, total_messages) = (5, 5) from pgmq.metrics('jobs')`,
		`select (msg_id, read_ct) = (3, 1) from pgmq.pop('jobs')`,
		`select headers ->> 'trace' = '1' from pgmq.read_with_poll('jobs', 30, 1)`,
		`select count(*) = 0 from pgmq.pop('jobs')`,
		`select count(*) = 1 from pgmq.set_vt('jobs', 1, -1)`,
		`select (msg_id, read_ct) = (1, 2) from pgmq.read('jobs', 30, 9)`,
		`pgmq.archive('jobs', 1) and not pgmq.archive('jobs', 3)`,
		`select (msg_id, message) = (1, '{"n": 1}'::jsonb) from pgmq.a_jobs`,
		`pgmq.delete(queue_name := 'jobs', msg_id := 2) and not pgmq.delete('jobs', 1)`,
		`select array_agg(id) = '{4}' from pgmq.delete('jobs', array[4, 9]) id`,
		`pgmq.purge_queue('jobs') = 1`,
		`select array_agg(queue_length + total_messages order by queue_name) = '{5,0}' from pgmq.metrics_all()`,
		`pgmq.drop_queue('odd "one"')`,
		`select array_agg(queue_name::text) = '{Jobs}' from pgmq.list_queues()`,
	)
}
