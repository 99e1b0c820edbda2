SELECT depot, scanned_at
FROM scans
WHERE parcel_code = 'PX-0042'
ORDER BY scanned_at DESC;
