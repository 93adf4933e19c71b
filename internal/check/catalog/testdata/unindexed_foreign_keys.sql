create table teams (id int primary key, org int, unique (org, id));
create table members (team int references teams, org int, person int, primary key (team, org, person), foreign key (org, team) references teams (org, id));
-- breaks: public.notes.notes_team_fkey; public.posts.posts_org_team_fkey
create table notes (id int, team int references teams, primary key (id, team));
create table posts (org int, team int, foreign key (org, team) references teams (org, id));
create index on posts (org) include (team);
