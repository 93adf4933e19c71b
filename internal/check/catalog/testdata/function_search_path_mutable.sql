create function pinned() returns int language sql set search_path = '' as 'select 1';
create aggregate total(int) (sfunc = int4pl, stype = int);
create type span as range (subtype = float8);
create extension citext schema public;
-- breaks: public.loose(integer); private.run()
create function loose(n int) returns int language sql set work_mem = '1MB' as 'select 1';
create procedure private.run() language sql as 'select 1';
