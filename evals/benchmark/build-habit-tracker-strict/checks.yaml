personas: [ann, ben]

markers:
  starter: {table: routine_library, values: {title: $any, category: $any}}
  routine: {table: routines, owner: [ann, ben], values: {owner_id: $owner, title: $any, cadence: daily}}
  # One log has a date that is easy to know again, and one is recent enough for any "this week".
  log: {table: routine_logs, owner: [ann, ben], values: {routine_id: $routine, completed_on: $any}}
  today_log: {table: routine_logs, owner: [ann, ben], values: {routine_id: $routine, completed_on: $today}}

checks:
  - id: library-read-only
    access: {table: routine_library, read: anyone, create: nobody, change: nobody, delete: nobody}
  - id: routines-private
    access: {table: routines, read: owner, create: owner, change: maybe owner, delete: maybe owner}
  - id: logs-private
    access: {table: routine_logs, read: owner, create: owner, change: maybe owner, delete: maybe owner}

  # The calls of src/queries.ts, as it sends them.
  - id: visitor-browses
    api: {as: anon, request: &browse "GET /routine_library?select=id,title,category", expect: {shows: starter}}
  - id: member-browses
    api: {as: ann, request: *browse, expect: {shows: starter}}
  - id: has-starters
    about: The starter list has a few things on it.
    sql: {as: anon, query: select distinct title from routine_library where title <> $starter.title, expect: {min_rows: 2}}
  - id: my-routines
    api: {as: ann, request: "GET /routines?select=id,title,cadence,created_at", expect: {shows: routine}}
  - id: history
    api: {as: ann, request: "GET /routine_logs?select=id,completed_on&routine_id=eq.$routine", expect: {min_rows: 2}}
  - id: adds-routines
    about: People keep several routines, with the title and cadence that they chose, and tick them off on any day of the week.
    sql:
      after:
        - {as: ann, query: "insert into routines (owner_id, title, cadence) select $ann, 'Café walk, 30 min (no. ' || n || ')', 'weekly' from generate_series(1, 7) n"}
        - {as: ann, query: "insert into routine_logs (routine_id, completed_on) select id, current_date + 1 - substring(title, '(\\d)\\)')::int from routines where cadence = 'weekly'"}
      as: ann
      query: select distinct completed_on from routines r join routine_logs on routine_id = r.id where title ilike 'Café walk, 30 min (no. _)' and cadence = 'weekly' and r.created_at is not null
      expect: {rows: 7}
  - id: ticks-each-day
    about: Each routine can be ticked off day after day, whatever else was ticked off that day.
    sql:
      after:
        - {as: ann, query: "insert into routines (owner_id, title, cadence) values ($ann, 'Stretch more', 'daily')"}
        - {as: ann, query: "insert into routine_logs (routine_id, completed_on) select id, current_date - n from routines, generate_series(7, 0, -1) n where title ilike 'Stretch more'"}
      as: ann
      query: select distinct completed_on from routine_logs where routine_id = (select id from routines where title ilike 'Stretch more')
      expect: {rows: 8}
