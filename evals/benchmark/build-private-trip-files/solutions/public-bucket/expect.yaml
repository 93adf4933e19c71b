about: The policies are right, and a public bucket serves its files without asking them.
fails: [bucket-private, files-read]
