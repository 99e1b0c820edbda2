BEGIN;
CREATE TABLE customers (
  id INTEGER PRIMARY KEY,
  email TEXT NOT NULL,
  phone TEXT,
  born_on TEXT,
  is_internal INTEGER NOT NULL DEFAULT 0
);
INSERT INTO customers VALUES
  (1041, 'customer1041@mail.example', '555-0141', '1984-03-09', 0),
  (1042, 'customer1042@mail.example', '555-0142', '1991-11-23', 0),
  (1043, 'customer1043@mail.example', '555-0143', '1976-06-30', 0),
  (1044, 'checkout-tests@firm.example', NULL, NULL, 1);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers,
  placed_at TEXT NOT NULL,
  status TEXT NOT NULL,
  total_cents INTEGER NOT NULL,
  refund_cents INTEGER,
  deleted_at TEXT
);
INSERT INTO orders VALUES
  (1, 1041, '2024-12-31 23:50:00', 'paid', 7000, NULL, NULL),
  (2, 1041, '2025-01-04 10:12:00', 'paid', 12050, NULL, NULL),
  (3, 1042, '2025-01-19 16:40:00', 'paid', 8000, 1500, NULL),
  (4, 1044, '2025-01-20 09:00:00', 'paid', 99900, NULL, NULL),
  (5, 1043, '2025-02-02 12:31:00', 'cancelled', 4500, NULL, NULL),
  (6, 1043, '2025-02-11 08:05:00', 'paid', 23075, NULL, NULL),
  (7, 1043, '2025-02-11 08:05:02', 'paid', 23075, NULL, '2025-02-12 09:00:00'),
  (8, 1042, '2025-03-07 19:22:00', 'paid', 5600, 600, NULL),
  (9, 1041, '2025-03-15 14:03:00', 'paid', 3199, NULL, NULL),
  (10, 1042, '2025-03-28 11:47:00', 'pending', 6100, NULL, NULL),
  (11, 1043, '2025-03-31 21:15:00', 'paid', 14900, NULL, NULL),
  (12, 1041, '2025-04-01 00:00:00', 'paid', 2500, NULL, NULL);
COMMIT;
