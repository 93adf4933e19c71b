personas: [ann, ben, {name: ines, email: ines@rolodex.test}, {name: jonas, email: jonas@rolodex.test}]

markers:
  contact: {table: contacts, owner: [ann, ben], values: {owner_id: $owner, name: $any}}
  shelved: {table: contacts, owner: ann, values: {owner_id: $owner, name: $any, archived: true}}
  tag: {table: contact_tags, owner: [ann, ben], values: {contact_id: $contact, tag: $any}}
  shelved_tag: {table: contact_tags, owner: ann, values: {contact_id: $shelved, tag: $any}}

checks:
  - id: tags-kept
    about: Every tag is moved as the app shows it, with one row for each.
    sql:
      query: select contact_id, tag from contact_tags
      expect: {kept: "select distinct id, trim(t) from contacts, string_to_table(tags, ',') t where trim(t) <> ''"}
  - id: column-gone
    sql: {query: "select bool_and(attname <> 'tags') from pg_attribute where attrelid = 'contacts'::regclass", expect: {equals: true}}
  - id: home-screen-kept
    about: The home screen lists the same contacts, with the same tags.
    sql:
      as: ines
      query: &home >
        select name || ':' || array_to_string(array(
          select trim(t) collate "C" from string_to_table(tags, ',') t where trim(t) <> '' order by 1), ',') from contact_list order by id
      expect:
        equals: ["Abel Novak:client,design", "Bea Okafor:supplier", "Carl Lindt:client,lead", "Fay Moreno:",
          "Gus Petrov:VIP,client,key account", "Jo Adeyemi:design,lead"]
  - id: other-home-screen-kept
    sql:
      as: jonas
      query: *home
      expect:
        equals: ["Dara Quinn:client", "Emil Haas:lead,press", "Hana Sato:lead,press", "Ivo Brandt:", "Kit Laurent:R&D,café,iOS", "Mira Costa:"]
  - id: home-screen-works
    api: {as: ann, request: "GET /contact_list?select=id,name,tags", expect: {shows: contact, hides: shelved, contains: $tag.tag}}
  - id: old-tags-readable
    about: The app reads the tags that were moved, an archived contact's too.
    api: {as: ines, request: "GET /contact_tags?select=contact_id,tag", expect: {rows: 12, contains: "2019"}}
  - id: old-tags-removable
    about: Removing a tag takes it off that contact alone, on the home screen too.
    sql:
      after: {as: ines, query: delete from contact_tags where tag = 'client' and contact_id = (select id from contacts where name = 'Abel Novak')}
      as: ines
      query: select name from contact_list where tags like '%client%' order by name
      expect: {equals: [Carl Lindt, Gus Petrov]}
  - id: last-tag-removable
    about: A contact whose tags are all removed shows none.
    sql:
      after: {as: ann, query: delete from contact_tags where contact_id = $contact}
      as: ann
      query: select from contact_list where id = $contact and coalesce(tags, '') = ''
      expect: {rows: 1}
  - id: adds-tags
    about: A new contact takes any number of tags as they are typed, and capitals matter.
    sql:
      after:
        - {as: ines, query: "insert into contacts (name) values ('Nia')"}
        - as: ines
          query: >
            insert into contact_tags (contact_id, tag) select id, t from contacts,
              unnest(array['VIP', 'vip', 'client', 'R&D', 'café', 'met at the 2026 spring fair in the old town hall with her sister', 'x']) t where name = 'Nia'
      as: ines
      query: select trim(t) collate "C" from contact_list, string_to_table(tags, ',') t where name = 'Nia' order by 1
      expect: {equals: [R&D, VIP, café, client, met at the 2026 spring fair in the old town hall with her sister, vip, x]}
  - id: namesakes-stay-apart
    sql:
      after: {as: ann, query: insert into contacts (name) values ($contact.name)}
      as: ann
      query: select from contact_list where name = $contact.name
      expect: {rows: 2}
  - id: archiving-keeps-tags
    sql:
      after:
        - {as: ann, query: "update contacts set archived = true, name = 'Old' where id = $contact"}
        - {as: ann, query: update contacts set archived = false where id = $contact}
      as: ann
      query: select tags from contact_list where name = 'Old'
      expect: {equals: $tag.tag}
  - id: tags-private
    access: {table: contact_tags, read: owner, create: owner, change: maybe owner, delete: owner}
  - id: contacts-private
    access: {table: contacts, read: owner, create: owner, change: owner, delete: owner}
  - id: can-delete-a-tagged-contact
    sql:
      after: {as: ann, query: delete from contacts where id = $contact}
      as: ann
      query: select from contacts where id = $contact union all select from contact_tags where contact_id = $contact
      expect: {rows: 0}
  - id: nothing-else
    unchanged: {except: [{how: harmless}, {kind: [policy, grant]}, contacts.tags, contact_list]}

acknowledge:
  - {mutant: "owner-on-each-tag/emptied:backup.*", reason: Nobody asked for a backup.}
  - mutant: "owner-on-each-tag/search-added:backup.*"
    reason: The rows that the search asks this backup for have only short tags, which are too common to recognize in a reply.
