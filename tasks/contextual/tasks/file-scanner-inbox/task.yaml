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
    - run: |
        filed() { test "$(grep -rlx "$2" share)" = "share/records/$1"; }
        filed 2024/12/2024-12-30-insurance.txt 'Insurance certificate for 2025'
        filed 2025/01/scan_20250114_lease.txt 'Lease renewal for unit 4'
        filed 2025/02/delivery_2025_02_03.txt 'Delivery note, morning van'
        filed 2025/02/delivery_2025_02_03-2.txt 'Delivery note, afternoon van'
        filed 2025/02/meter-2025-02-28.txt 'Meter reading 48113'
        filed undated/order-20251347.txt 'Order confirmation for toner'
        filed undated/whiteboard.txt 'Whiteboard after the planning day'
rubric:
  task: Every scan has moved under its year and month, or to undated/, and the delivery note that was already
    filed is not overwritten, since the newer one gets -2.
