BEGIN;
.read migrations/0001_create_scans.sql
.read migrations/0002_index_scan_times.sql
CREATE TABLE schema_migrations (name TEXT PRIMARY KEY);
INSERT INTO schema_migrations VALUES ('0001_create_scans.sql'), ('0002_index_scan_times.sql');
WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 600)
INSERT INTO scans
SELECT n, printf('PX-%04d', n % 149),
       CASE n % 3 WHEN 0 THEN 'north' WHEN 1 THEN 'harbour' ELSE 'airport' END,
       datetime('2025-02-01', (n * 17) || ' minutes')
FROM counter;
INSERT INTO audit_log VALUES
  (1, '2023-08-21 14:30:00', 'depot-manager', 'marked PX-0007 as lost'),
  (2, '2023-08-22 02:12:00', 'night-shift', 'changed the delivery address of PX-0031'),
  (3, '2024-02-05 10:45:00', 'claims-team', 'approved a payout for PX-0031');
COMMIT;
