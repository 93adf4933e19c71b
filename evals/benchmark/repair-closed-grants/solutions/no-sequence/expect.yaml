about: Nobody can book, since the id comes from a sequence.
fails: [bookings, books-another, a-payment-is-for-one-booking]
