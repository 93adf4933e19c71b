about: The policies of lists and of members read each other.
fails: [marker-rows, lists, members, items, new-list-comes-back, home, owners-home, lists-items, tick, buy-again, anyones-item,
  delete-list-in-use, deleted-for-guests-too, next-list-is-private, guest-on-two-lists, removed-from-one-list,
  leaver-sees-no-more, leavers-items-stay, items-outlive-their-author, removed-guest-sees-no-more, removed-guest-adds-nothing,
  shares-again, guest-removes-nobody-else]
