create table notes (owner uuid, team text);
alter table notes enable row level security;
create policy wrapped on notes using (owner = (select auth.uid())) with check (team = (select auth.jwt() ->> 'team'));
create policy setting on notes using (team = (select current_setting('app.team', true)));
create table off (owner uuid);
create policy idle on off using (owner = auth.uid());
-- breaks: public.notes.bare; public.notes.half; public.notes.correlated; public.notes.bare_setting
create policy bare on notes using (owner = auth.uid());
create policy half on notes using (owner = (select auth.uid())) with check (team = auth.jwt() ->> 'team');
create policy correlated on notes using ((select auth.uid() = owner));
create policy bare_setting on notes using (team = current_setting('app.team', true));
