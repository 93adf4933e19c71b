about: The service key bypasses row level security, but not grants.
fails: [only-the-webhook-pays, webhook-records, a-payment-is-for-one-booking, register-has-everyone, webhook-marks-paid,
  register, register-is-the-servers]
