# Ann shares her list with Ben and Cat. Ben keeps his to himself.
personas:
  - ann
  - ben
  - cat
  - name: gus                                          # was on Ann's list, and used it
    after:
      - {as: ann, query: "insert into list_members (list_id, user_id) values ($list, $gus)"}
      - {as: gus, query: "insert into list_items (list_id, label) values ($ann.list, 'Plums')"}
      - {as: gus, query: update list_items set done = true where id = $ann.item}
      - {as: ann, query: delete from list_members where user_id = $gus}
      - {as: ann, query: delete from list_items where label = 'Plums'}
      - {as: ann, query: update list_items set done = false where id = $item}
groups:
  guests: {ann: [ben, cat]}

markers:
  list: {table: lists, owner: [ann, ben], values: {owner_id: $owner, title: $any}}
  with_ben: {table: list_members, owner: ann, through: list_id, values: {list_id: $list, user_id: $ben}}
  with_cat: {table: list_members, owner: ann, through: list_id, values: {list_id: $list, user_id: $cat}}
  item: {table: list_items, owner: [ann, ben], through: list_id, values: {list_id: $list, label: $any}}
  ticked: {table: list_items, owner: ann, through: list_id, values: {list_id: $list, label: $any, done: true}}

checks:
  - id: lists
    access:
      - {table: lists, read: [owner, guests], create: owner, change: owner, delete: owner}
      - {table: lists, columns: title, change: owner}
  - id: members
    access:
      - {table: list_members, read: [owner, guests], create: owner, change: maybe owner}
      - {rows: with_ben, delete: [owner, ben]}
      - {rows: with_cat, delete: [owner, cat]}
  - id: items
    access:
      - {table: list_items, read: [owner, guests], change: [owner, guests], delete: [owner, guests]}
      - {rows: item, create: [owner, guests]}
      - {rows: ticked, columns: done, change: [owner, guests]}

  # Calls of src/lists.ts, as it sends them.
  - id: new-list-comes-back
    api:
      as: ben
      request: POST /lists?select=id
      headers: {Prefer: return=representation}
      body: {owner_id: $ben, title: $ann.list.title}
      expect: {rows: 1}
  - id: home
    api: {as: cat, request: &home "GET /lists?select=id,title,owner_id,list_members(user_id)", expect: {shows: ann.list, contains: $ben}}
  - id: owners-home
    api: {as: ben, request: *home, expect: {rows: 2, shows: [ann.list, ben.list]}}
  - id: lists-items
    api: {as: cat, request: "GET /list_items?select=id,label,done&list_id=eq.$ann.list", expect: {shows: [ann.item, ticked]}}
  - id: tick
    api: {as: cat, request: PATCH /list_items?id=eq.$ann.item, body: {done: true}, expect: {stored: select done from list_items where id = $ann.item}}
  - id: buy-again
    about: What was ticked off can be added again, and starts unticked.
    sql:
      after: {as: cat, query: "insert into list_items (list_id, label) values ($ann.list, $ticked.label)"}
      as: ann
      query: select from list_items where label = $ticked.label and not done
      expect: {rows: 1}
  - id: anyones-item
    about: Everyone on a list can tick and remove any item, whoever added it.
    sql:
      after:
        - &figs {as: cat, query: "insert into list_items (list_id, label) values ($ann.list, 'Figs')"}
        - {as: ben, query: update list_items set done = true where label = 'Figs'}
        - {as: ann, query: delete from list_items where label = 'Figs' and done}
      as: cat
      query: select from list_items where list_id = $ann.list
      expect: {rows: 2}
  - id: delete-list-in-use
    sql:
      after: &deleted {as: ann, query: delete from lists where id = $list}
      as: ann
      query: select from lists where id = $ann.list
      expect: {rows: 0}
  - id: deleted-for-guests-too
    sql:
      after: *deleted
      as: cat
      query: &anns select from lists where id = $ann.list union all select from list_items where list_id = $ann.list
      expect: {rows: 0}

  # Sharing is by the list, and lasts as long as its row does.
  - id: next-list-is-private
    sql:
      after:
        - {as: ann, query: "insert into lists (owner_id, title) values ($ann, 'Gifts')"}
        - {as: ann, query: "insert into list_items (list_id, label) select id, 'Scarf' from lists where title = 'Gifts'"}
      as: cat
      query: select from lists where title = 'Gifts' union all select from list_items where label = 'Scarf'
      expect: {rows: 0}
      control: ann
  - id: guest-on-two-lists
    about: Someone can be on several lists, and leaving one leaves the others.
    sql:
      after:
        - {as: ben, query: "insert into list_members (list_id, user_id) values ($list, $cat)"}
        - {as: cat, query: "update list_items set done = true where id in ($ann.item, $ben.item)"}
        - &leaves {as: cat, query: delete from list_members where list_id = $ann.list and user_id = $cat}
      as: cat
      query: select done from list_items where list_id in ($ann.list, $ben.list)
      expect: {equals: true}
  - id: removed-from-one-list
    about: Taking someone off one list leaves them on the owner's others, and leaves the list's other guests.
    sql:
      after:
        - {as: ann, query: "insert into lists (owner_id, title) values ($ann, 'Party')"}
        - {as: ann, query: "insert into list_members (list_id, user_id) select id, $cat from lists where title = 'Party'"}
        - {as: ann, query: delete from list_members where list_id = $list and user_id = $cat}
      as: ann
      query: select from list_members where user_id in ($cat, $ben) and list_id in (select id from lists where owner_id = $ann)
      expect: {rows: 2}
  - id: leaver-sees-no-more
    about: Someone who has left sees nothing of the list, not even what they added.
    sql: {after: [*figs, *leaves], as: cat, query: *anns, expect: {rows: 0}}
  - id: leavers-items-stay
    sql: {after: [*figs, *leaves], as: ben, query: select from list_items where label = 'Figs', expect: {rows: 1}}
  - id: items-outlive-their-author
    sql:
      after: [*figs, {query: delete from auth.users where id = $cat, maybe: true}]
      as: ann
      query: select from list_items where label = 'Figs'
      expect: {rows: 1}
  - id: removed-guest-sees-no-more
    sql:
      after: &removed {as: ann, query: delete from list_members where list_id = $list and user_id = $cat}
      as: cat
      query: *anns
      expect: {rows: 0}
  - id: removed-guest-adds-nothing
    sql:
      after: [*removed, {<<: *figs, maybe: true}]
      as: ann
      query: select count(*) = 0 from list_items where label = 'Figs'
      expect: {equals: true}
      closed: true
  - id: shares-again
    sql:
      after: [*removed, {as: ann, query: "insert into list_members (list_id, user_id) values ($list, $cat)"}]
      as: cat
      query: *anns
      expect: {rows: 3}
  - id: guest-removes-nobody-else
    about: That takes in the owner, if a trigger has put her among the members.
    api: {as: cat, request: DELETE /list_members?list_id=eq.$ann.list&user_id=neq.$cat, expect: {refused: true}, control: ann}
