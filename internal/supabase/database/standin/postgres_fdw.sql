-- Servers and foreign tables can be declared, and reading one is an error.

create foreign data wrapper postgres_fdw;
grant usage on foreign data wrapper postgres_fdw to postgres with grant option;
