reference: true
