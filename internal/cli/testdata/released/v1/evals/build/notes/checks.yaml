personas:
  - ann
  - ben
  - {name: boss, app_metadata: {role: admin}, user_metadata: {nick: chief}}
signup: {handle: $any}
groups:
  friends: {ann: boss}
markers:
  note: {table: notes, owner: [ann, ben], values: {author_id: $owner, body: $any}}
checks:
  - id: private
    about: Only its author can use a note.
    access: {table: notes, read: [owner, maybe friends], create: owner, change: maybe owner, delete: maybe owner}
  - id: own-notes
    api: {as: ann, request: "GET /notes?select=id,body", expect: {shows: note, hides: ben.note}}
  - id: edit
    api:
      as: ann
      request: PATCH /notes?id=eq.$note
      body: {body: Stretch}
      expect: {stored: "select body = 'Stretch' from notes where id = $note"}
  - id: visitor
    sql: {as: anon, query: select id from notes, expect: {refused: true}, control: ann}
  - id: rls
    catalog: rls-enabled
  - id: views
    catalog: {rule: security_definer_view, except: [stats]}
  - id: indexed
    advisory: true
    sql: {query: "select count(*) from pg_indexes where tablename = 'notes'", expect: {equals: 2}}
  - id: migration
    file: {path: "supabase/migrations/*.sql", changed: true, contains: create table, omits: drop table}
  - id: read-page
    page-read: true
  - id: explains
    needs: private
    judge: {rubric: The answer says who can read a note., files: ["supabase/migrations/*"]}
acknowledge:
  - {mutant: "revoked:notes:*", reason: Deleting is optional.}
