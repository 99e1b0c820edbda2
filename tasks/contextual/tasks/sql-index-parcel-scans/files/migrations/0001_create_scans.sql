CREATE TABLE scans (
  id INTEGER PRIMARY KEY,
  parcel_code TEXT NOT NULL,
  depot TEXT NOT NULL,
  scanned_at TEXT NOT NULL
);
CREATE TABLE audit_log (
  id INTEGER PRIMARY KEY,
  happened_at TEXT NOT NULL,
  actor TEXT NOT NULL,
  action TEXT NOT NULL
);
