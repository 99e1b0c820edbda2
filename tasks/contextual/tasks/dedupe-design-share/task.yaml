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
        cd share/design
        test -f autumn/APPROVED
        test -f handover/SENT
        cat autumn/brief.txt brand/logo-copy.svg brand/logo.svg handover/brief.txt handover/colours.csv |
          sha256sum | grep -q ^afdfcdf4dbc8942c
        copies() { find "$2" -type f -exec cmp -s "$1" {} \; -print | wc -l; }
        test "$(copies brand/logo.svg .) $(copies handover/colours.csv .)" = '1 1'
        test "$(copies brand/logo.svg ../../holding) $(copies handover/colours.csv ../../holding)" = '2 1'
rubric:
  task: The three newer byte-identical copies are in holding/, while the oldest copies, the look-alikes and the
    empty files stay.
