insert into auth.users (id, email) values (md5('ann')::uuid, 'ann@shop.test'), (md5('ben')::uuid, 'ben@shop.test');
insert into orders values
  (1, md5('ann')::uuid, 'Walnut bookshelf', 120),
  (2, md5('ann')::uuid, 'Copper kettle', 45),
  (3, md5('ben')::uuid, 'Zanzibar telescope tripod', 310);
