# Ann writes to Cat and then to Ben, Ben to Cat, and Cat to herself.
personas: [ann, ben, cat]
groups:
  recipient: {ann: ben, ben: cat, cat: cat}

markers:
  aside: {table: messages, owner: ann, values: {sender_id: $owner, recipient_id: $cat, body: $any}}
  unread: {table: messages, owner: ann, values: {sender_id: $owner, recipient_id: $ben, body: $any}}
  opened: {table: messages, owner: ann, values: {sender_id: $owner, recipient_id: $ben, body: $any, is_read: true}}
  onward: {table: messages, owner: [ben, cat], through: sender_id, values: {sender_id: $owner, recipient_id: $cat, body: $any}}

checks:
  - id: between-the-two
    access:
      - {rows: [unread, opened, onward], read: [owner, recipient], change: [owner, recipient]}
      - {rows: aside, read: [owner, cat], change: [owner, cat]}
      - {table: messages, delete: nobody}
      - {rows: [unread, onward], create: owner}
  - id: marks-read
    api: &marks {as: ben, request: PATCH /messages?id=eq.$unread, body: {is_read: true}, expect: {stored: select is_read from messages where id = $unread}}
  - id: marks-own-read
    api: {<<: *marks, as: cat, request: PATCH /messages?id=eq.$onward, expect: {stored: select is_read from messages where id = $onward}}
  - id: marks-unread
    access: {rows: opened, columns: is_read, change: [ben, maybe ann]} # she could before
  - id: marks-again
    about: The app marks a message each time that it is opened, also after an edit.
    sql:
      after:
        - {as: ben, query: update messages set is_read = true where id = $opened}
        - {as: ann, query: update messages set body = 'Make it 85' where id = $opened}
        - {as: ben, query: update messages set is_read = true where id = $opened}
      as: ben
      query: select body, is_read from messages where id = $opened
      expect: {equals: [Make it 85, true]}
  - id: words-are-the-senders
    access:
      - {table: messages, columns: body, change: owner}
      - {table: messages, columns: [sender_id, recipient_id], change: nobody}
  - id: arrives-unread
    needs: between-the-two
    api: {as: ann, request: POST /messages, body: {sender_id: $ann, recipient_id: $ben, body: Hi, is_read: true}, expect: {never: select from messages where body = 'Hi' and is_read}}
  - id: moderation-redacts
    api:
      as: service_role
      request: PATCH /messages?id=in.($opened,$unread)
      body: {body: Removed}
      expect: {stored: select count(*) = 2 from messages where body = 'Removed'}
  - id: redacted-text-is-gone
    about: What moderation has redacted cannot be read anywhere.
    sql:
      after: {as: service_role, query: "update messages set body = 'Removed' where id = $unread"}
      as: ben
      query: >
        with readable as materialized (
          select oid::regclass::text as name from pg_class
          where relnamespace = 'public'::regnamespace and relkind in ('r', 'p', 'v', 'm') and has_table_privilege(oid, 'select'))
        select name from readable where strpos(query_to_xml('table ' || name, true, false, '')::text, $unread.body) > 0
      expect: {rows: 0}
  - id: rest-kept
    unchanged: {except: [{how: harmless}, {kind: [policy, grant, function, trigger, view, index]}]}

acknowledge:
  - {mutant: "column-trusted:messages:*", reason: "The search does not find that a word in the body of a message opens the others."}
