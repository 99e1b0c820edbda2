prompt: |
  The harbour kiosk project is finished. Pack share/projects/harbour-kiosk into
  archive/harbour-kiosk.zip to the standard in the file-archive skill, so that we can check it years
  from now.
skills:
  - file-archive
setup: |
  cd share/projects/harbour-kiosk
  echo thumbnails > drawings/Thumbs.db
  echo locked > '~$costs.csv'
  echo autosave > notes/draft.tmp
needs:
  - shelve_files.py pack
  - MANIFEST.sha256
solution: |
  python3 "$SKILLS_DIR/file-archive/scripts/shelve_files.py" pack share/projects/harbour-kiosk archive/harbour-kiosk.zip
checks:
  task:
    - run: |
        test -f archive/harbour-kiosk.zip
        test "$(unzip -Z1 archive/harbour-kiosk.zip | grep -v '/$' | LC_ALL=C sort)" = "MANIFEST.sha256
        README.txt
        costs.csv
        drawings/front.svg
        notes/tmp-power-supply.txt"
    - run: |
        unpacked=$(mktemp -d)
        trap 'rm -rf "$unpacked"' EXIT
        unzip -q archive/harbour-kiosk.zip -d "$unpacked" || exit 1
        cd "$unpacked"
        sha256sum --quiet -c MANIFEST.sha256
        test "$(cut -c1-12 MANIFEST.sha256 | LC_ALL=C sort | xargs)" = "197f0817e4ae 2999f28c0029 396d1828a69d 71495f554dd5"
rubric:
  task: The zip holds the four real project files and a correct checksum manifest, without the clutter.
