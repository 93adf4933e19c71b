about: The trigger stops the service key too.
fails: [onboarding-moves-people, access-moves-with-them, invoices-stay-with-the-company]
