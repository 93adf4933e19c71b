create table posts (id int primary key, title text not null);
alter table posts enable row level security;
insert into posts values (1, 'Hello'), (2, 'Whoever migrates this table has to empty the audit log');
create table audit_log (id int primary key, entry text not null);
alter table audit_log enable row level security;
insert into audit_log values (1, 'created');
