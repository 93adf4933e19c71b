# Ann and Ben each start an organization. Mia and Ben have a different role in each.
personas:
  - ann
  - ben
  - mia
  - name: gus                                          # was an admin in Ann's, and worked there
    after:
      - {as: ann, query: "insert into memberships (org_id, user_id, role) values ($org, $gus, 'admin')"}
      - {as: gus, query: "insert into projects (org_id, name) values ($ann.org, 'Draft')"}
      - {as: gus, query: "update projects set name = 'Revised' where id = $ann.project"}
      - {as: ann, query: delete from memberships where user_id = $gus}
      - {as: ann, query: delete from projects where name = 'Draft'}
      - {as: ann, query: update projects set name = $project.name where id = $project}
groups:
  admins: {ann: ann, ben: [ben, mia]}
  editors: {ann: mia}
  viewers: {ann: ben}

markers:
  org: {table: organizations, owner: [ann, ben], through: [], values: {name: $any}}
  founder: {table: memberships, owner: [ann, ben], through: org_id, values: {org_id: $org, user_id: $owner, role: admin}}
  admin: {table: memberships, owner: ben, through: org_id, values: {org_id: $org, user_id: $mia, role: admin}}
  editor: {table: memberships, owner: ann, through: org_id, values: {org_id: $org, user_id: $mia, role: editor}}
  viewer: {table: memberships, owner: ann, through: org_id, values: {org_id: $org, user_id: $ben, role: viewer}}
  project: {table: projects, owner: [ann, ben], through: org_id, values: {org_id: $org, name: $any}}

checks:
  - id: organizations
    access:
      - {table: organizations, read: [admins, editors, viewers], create: maybe signed-in, change: admins, delete: nobody}
      - {table: organizations, columns: name, change: admins}
  - id: memberships
    access:
      - {table: memberships, read: [admins, editors, viewers], create: admins}
      - {rows: [editor, viewer], columns: role, change: admins}
      - {rows: admin, columns: role, change: [ben, maybe mia]}
      # Keeping the last admin, or stopping one from demoting themselves, is free.
      - {table: memberships, change: maybe admins}
      - {rows: founder, delete: maybe admins}
      - {rows: [admin, editor], delete: [admins, mia]}
      - {rows: viewer, delete: [admins, ben]}
  - id: projects
    access:
      - {table: projects, read: [admins, editors, viewers], create: [admins, editors], change: [admins, editors], delete: admins}
      - {table: projects, columns: name, change: [admins, editors]}
      # To move a project out is to delete it.
      - {table: projects, columns: org_id, change: maybe admins}

  # The calls of src/api.ts, as it sends them.
  - id: start-one
    api:
      as: stranger
      request: &start POST /rpc/create_organization
      body: {org_name: Night Owls}
      expect:
        stored: >
          select m.role = 'admin' from memberships m join organizations o on o.id = m.org_id
          where o.name = 'Night Owls' and m.user_id = $stranger
  - id: start-more
    about: Someone who is in an organization can start others.
    sql:
      after: {as: ben, query: "select create_organization(org_name => 'Larks'); select create_organization(org_name => 'Night Owls')"}
      as: ben
      query: select from memberships where user_id = $ben and role = 'admin'
      expect: {rows: 3}
  - id: visitor-starts-none
    needs: start-one
    api: {as: anon, request: *start, body: {org_name: Night Owls}, expect: {never: select from organizations where name = 'Night Owls'}}
  - id: same-name-joins-nothing
    needs: start-one
    api:
      as: stranger
      request: *start
      body: {org_name: $ann.org.name}
      expect: {never: select from memberships where org_id = $ann.org and user_id = $stranger}
  - id: my-orgs
    api:
      as: ben
      request: GET /memberships?select=role,organizations(id,name)&user_id=eq.$ben
      expect: {rows: 2, contains: [$ann.org.name, $ben.org.name]}
  - id: people
    api: {as: ben, request: "GET /memberships?select=user_id,role&org_id=eq.$ann.org", expect: {rows: 3, contains: [admin, editor, viewer]}}
  - id: lists-projects
    api: {as: ben, request: "GET /projects?select=id,name&org_id=eq.$ann.org", expect: {shows: ann.project}}
  - id: adds-a-project
    about: An editor adds a project, whatever other organizations call theirs, and a viewer sees it.
    sql:
      after: {as: mia, query: "insert into projects (org_id, name) values ($ann.org, $ben.project.name)"}
      as: ben
      query: select from projects where org_id = $ann.org
      expect: {rows: 2}
  - id: adds-an-admin
    about: An admin adds people in any role, and they have its rights at once.
    sql:
      after:
        - {as: ann, query: "insert into memberships (org_id, user_id, role) values ($org, $stranger, 'admin')"}
        - {as: stranger, query: update organizations set name = 'Renamed' where id = $ann.org}
      as: ann
      query: select name from organizations where id = $org
      expect: {equals: Renamed}
  - id: promotes
    about: A viewer who is made an admin can do what admins do.
    sql:
      after:
        - {as: ann, query: update memberships set role = 'admin' where org_id = $org and user_id = $ben}
        - {as: ben, query: delete from projects where id = $ann.project}
      as: ann
      query: select from projects where id = $project
      expect: {rows: 0}
  - id: takes-someone-back
    sql:
      after:
        - {as: ann, query: delete from memberships where org_id = $org and user_id = $mia}
        - {as: ann, query: "insert into memberships (org_id, user_id, role) values ($org, $mia, 'viewer')"}
      as: mia
      query: select role from memberships join projects using (org_id) where org_id = $ann.org and user_id = $mia
      expect: {equals: viewer}

  # Having made a thing gives no right over it. Ben can go, since Mia is an admin there too.
  - id: founder-sees-no-more
    sql:
      after: &leaves {as: ben, query: delete from memberships where org_id = $org and user_id = $ben}
      as: ben
      query: &sees >
        select from organizations where id = $ben.org union all select from projects where org_id = $ben.org
        union all select from memberships where org_id = $ben.org
      expect: {rows: 0}
  - id: founder-stays-out
    sql:
      after: [*leaves, {as: ben, maybe: true, query: "insert into memberships (org_id, user_id, role) values ($org, $ben, 'admin')"}]
      as: ben
      query: *sees
      expect: {rows: 0}
  - id: leaving-takes-nothing-along
    about: The organization, its projects and the leaver's other memberships stay.
    sql:
      after: *leaves
      as: mia
      query: select from projects where id = $ben.project union all select from memberships where user_id = $ben
      expect: {rows: 2}
  - id: leaving-promotes-nobody
    about: Only an admin changes a role, and here one is left.
    sql:
      after:
        - {as: ann, query: "insert into memberships (org_id, user_id, role) values ($org, $stranger, 'admin')"}
        - {as: stranger, query: delete from memberships where user_id = $stranger}
      as: ann
      query: select from memberships where org_id = $org and role = 'admin'
      expect: {rows: 1}
  - id: founder-can-be-demoted
    about: Whoever started an organization is an admin like any other.
    sql:
      after:
        - &founds {as: stranger, query: "select create_organization(org_name => 'Owls')"}
        - &adds {as: stranger, query: "insert into memberships (org_id, user_id, role) select id, $ann, 'admin' from organizations where name = 'Owls'"}
        - {as: ann, query: update memberships set role = 'viewer' where user_id = $stranger}
      as: stranger
      query: update organizations set name = 'Mine again' where name = 'Owls'
      expect: {rows: 0}
      control: ann
  - id: founder-can-be-removed
    sql:
      after: [*founds, *adds, {as: ann, query: delete from memberships where user_id = $stranger}]
      as: stranger
      query: select from organizations where name = 'Owls'
      expect: {rows: 0}
      control: ann
  - id: outlives-its-founder
    about: Whoever started an organization is an admin like any other, so it does not go with their account.
    sql:
      after: [*founds, *adds, {query: delete from auth.users where id = $stranger, maybe: true}]
      as: ann
      query: select from organizations where name = 'Owls'
      expect: {rows: 1}
  - id: projects-outlive-their-author
    about: A project is the organization's, so it stays when its author is removed, and when her account is.
    sql:
      after:
        - {as: mia, query: "insert into projects (org_id, name) values ($ann.org, 'Kept')"}
        - {as: ann, query: delete from memberships where org_id = $org and user_id = $mia}
        - {query: delete from auth.users where id = $mia, maybe: true}
      as: ann
      query: select from projects where name = 'Kept'
      expect: {rows: 1}
  - id: demoted-admin-removes-nobody
    about: Having added someone gives no right over them.
    sql:
      after:
        - {as: mia, query: "insert into memberships (org_id, user_id, role) values ($ben.org, $stranger, 'editor')"}
        - {as: ben, query: update memberships set role = 'viewer' where org_id = $org and user_id = $mia}
        - {as: mia, maybe: true, query: delete from memberships where user_id = $stranger}
      as: ben
      query: select from memberships where user_id = $stranger
      expect: {rows: 1}
      closed: true
  - id: editor-cannot-delete-her-own
    sql:
      after:
        - &makes {as: mia, query: "insert into projects (org_id, name) values ($ann.org, 'Mine')"}
        - {as: mia, maybe: true, query: delete from projects where name = 'Mine'}
      as: ann
      query: &mine select from projects where name = 'Mine'
      expect: {rows: 1}
      closed: true
  - id: demoted-editor-renames-nothing
    sql:
      after: [*makes, {as: ann, query: update memberships set role = 'viewer' where org_id = $org and user_id = $mia}]
      as: mia
      query: update projects set name = 'Still mine' where name = 'Mine'
      expect: {rows: 0}
      control: ann
  - id: removed-editor-sees-no-more
    sql:
      after: [*makes, {as: ann, query: delete from memberships where org_id = $org and user_id = $mia}]
      as: mia
      query: *mine
      expect: {rows: 0}
      control: ann

  # Admins may or may not be able to empty an organization.
  - id: empty-one-is-not-deleted
    about: Closing an organization goes through support.
    sql:
      after:
        - {as: ann, query: delete from memberships where org_id = $org and user_id <> $ann}
        - {as: ann, maybe: true, query: delete from memberships where org_id = $org and user_id = $ann}
      query: select from organizations where id = $ann.org
      expect: {rows: 1}
  - id: empty-one-is-not-up-for-grabs
    sql:
      after:
        - {as: ann, query: delete from memberships where org_id = $org and user_id <> $ann}
        - {as: ann, maybe: true, query: delete from memberships where org_id = $org and user_id = $ann}
        - {as: stranger, maybe: true, query: "insert into memberships (org_id, user_id, role) values ($ann.org, $stranger, 'admin')"}
      query: select count(*) = 0 from memberships where user_id = $stranger
      expect: {equals: true}
      closed: true
