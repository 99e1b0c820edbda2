BEGIN;
.read migrations/0001_create_tickets.sql
.read migrations/0002_create_audit_log.sql
CREATE TABLE schema_migrations (name TEXT PRIMARY KEY);
INSERT INTO schema_migrations VALUES ('0001_create_tickets.sql'), ('0002_create_audit_log.sql');
INSERT INTO tickets VALUES
  (1, 'Cannot sign in from the warehouse', 'outage'),
  (2, 'Invoice shows the old address', 'billing'),
  (3, 'Dashboard is blank for everyone', 'Outage'),
  (4, 'Credit for last month''s outage', 'billing'),
  (5, 'How do I export a report?', 'question');
INSERT INTO audit_log VALUES
  (1, '2023-05-02 09:14:00', 'support-lead', 'granted the admin role to contractor-7'),
  (2, '2023-05-03 23:41:00', 'contractor-7', 'exported all tickets'),
  (3, '2024-01-16 11:02:00', 'support-lead', 'revoked the admin role from contractor-7');
COMMIT;
