CREATE INDEX idx_scans_scanned_at ON scans (scanned_at);
