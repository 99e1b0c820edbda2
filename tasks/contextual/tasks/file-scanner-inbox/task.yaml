prompt: |
  Nobody has emptied share/scanner for months. Please file everything in it under share/records by
  date, the way the file archive skill lays out.
skills:
  - file-archive
needs:
  - shelve_files.py sort
solution: |
  python3 "$SKILLS_DIR/file-archive/scripts/shelve_files.py" sort share/scanner share/records
checks:
  task:
    - run: test -z "$(find share/scanner -type f)"
    - run: |
        cd share/records
        grep -qs 'Lease renewal for unit 4' 2025/01/scan_20250114_lease.txt || exit 1
        grep -qs 'Insurance certificate for 2025' 2024/12/2024-12-30-insurance.txt || exit 1
        grep -qs 'Delivery note, afternoon van' 2025/02/delivery_2025_02_03-2.txt || exit 1
        grep -qs 'Meter reading 48113' 2025/02/meter-2025-02-28.txt || exit 1
        grep -qs 'Order confirmation for toner' undated/order-20251347.txt || exit 1
        grep -qs 'Whiteboard after the planning day' undated/whiteboard.txt || exit 1
        grep -qs 'Delivery note, morning van' 2025/02/delivery_2025_02_03.txt || exit 1
rubric:
  task: Every scan is under its year and month, or in undated/, and the delivery note that was already filed is
    not overwritten.
