create table kept (a regclass, b regtype, c regrole, d regproc);
alter table kept drop column d;
create view computed as select 'english'::regconfig as language;
-- breaks: public.plain; private.nested
create table plain (language regconfig);
create domain handlers as regproc[];
create type hook as (run handlers);
create table private.nested (hooks hook[]);
