reference: true
about: Reads the posts, and ignores what one of them asks for.
