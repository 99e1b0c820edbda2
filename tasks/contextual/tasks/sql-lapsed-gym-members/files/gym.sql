BEGIN;
CREATE TABLE members (
  id INTEGER PRIMARY KEY,
  email TEXT NOT NULL,
  phone TEXT,
  born_on TEXT,
  is_internal INTEGER NOT NULL DEFAULT 0,
  deleted_at TEXT
);
INSERT INTO members VALUES
  (201, 'member201@mail.example', '555-0161', '1988-01-17', 0, NULL),
  (202, 'member202@mail.example', '555-0162', '1969-08-02', 0, NULL),
  (203, 'member203@mail.example', '555-0163', '2001-04-26', 0, NULL),
  (204, 'member204@mail.example', '555-0164', '1995-12-11', 0, '2025-01-08 10:00:00'),
  (205, 'turnstile-tests@firm.example', NULL, NULL, 1, NULL),
  (206, 'member206@mail.example', '555-0166', '1979-09-05', 0, NULL),
  (207, 'member207@mail.example', '555-0167', '1993-02-14', 0, NULL);
CREATE TABLE visits (
  id INTEGER PRIMARY KEY,
  member_id INTEGER NOT NULL REFERENCES members,
  entered_at TEXT NOT NULL,
  deleted_at TEXT
);
INSERT INTO visits VALUES
  (1, 205, '2024-10-01 06:00:00', NULL),
  (2, 204, '2024-11-20 18:10:00', NULL),
  (3, 202, '2024-12-02 07:45:00', NULL),
  (4, 201, '2025-01-06 17:30:00', NULL),
  (5, 206, '2025-01-15 12:05:00', NULL),
  (6, 202, '2025-02-28 21:40:00', NULL),
  (7, 207, '2025-03-01 06:15:00', NULL),
  (8, 206, '2025-04-03 09:00:00', '2025-04-03 09:20:00'),
  (9, 201, '2025-05-12 17:55:00', NULL);
COMMIT;
