prompt: |
  share/design has filled up with copies of the same files. Clear out the duplicates with the
  file-archive skill, and put the extra copies in holding/ in case anyone misses them.
skills:
  - file-archive
setup: |
  cd share/design
  touch autumn/APPROVED handover/SENT
  touch -d 2025-02-10T12:00:00Z */*
  touch -d 2024-06-03T12:00:00Z brand/logo.svg handover/colours.csv
needs:
  - shelve_files.py dupes
solution: |
  python3 "$SKILLS_DIR/file-archive/scripts/shelve_files.py" dupes share/design --move-to holding
checks:
  task:
    - run: |
        test "$(find share/design -type f | LC_ALL=C sort)" = "share/design/autumn/APPROVED
        share/design/autumn/brief.txt
        share/design/brand/logo-copy.svg
        share/design/brand/logo.svg
        share/design/handover/SENT
        share/design/handover/brief.txt
        share/design/handover/colours.csv"
    - run: |
        for name in logo-final.svg mark.svg palette.csv; do
          test -n "$(find holding -type f -name "$name")"
        done
rubric:
  task: The three newer byte-identical copies are in holding/, while the oldest copies, the look-alikes and the
    empty files stay.
