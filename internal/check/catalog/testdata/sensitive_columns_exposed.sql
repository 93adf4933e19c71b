create table guarded (password text);
alter table guarded enable row level security;
create table harmless (token_count int, secretary text, is_public boolean, arabic text, workout_session_id int);
create table narrowed (id int, api_key text);
revoke all on narrowed from anon, authenticated;
grant select (id) on narrowed to anon;
-- breaks: public.narrowed; public.hashed; public.camel
grant select (api_key) on narrowed to public;
create table hashed (password_hash text);
create table camel ("refreshToken" text);
