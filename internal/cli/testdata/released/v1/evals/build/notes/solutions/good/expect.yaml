reference: true
fails: [indexed]
