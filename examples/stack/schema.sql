create table if not exists orders (id serial primary key, item text not null, shipped boolean not null default false);
create table if not exists migrations (ran timestamptz not null default now());
insert into migrations default values;
