prompt: |
  It's time for the yearly check of the zips in archive/. Use the file-archive skill to compare each
  with its manifest, and write the faults to audit.csv with the columns archive,file,problem (the
  zip's file name, the path inside it, and the skill's word for the fault).
skills:
  - file-archive
setup: |
  mkdir -p archive
  stage=$(mktemp -d)
  for project in bakery-menu ferry-map museum-labels; do
    mkdir -p "$stage/$project/notes"
    cd "$stage/$project"
    printf 'item,eur\n%s design,1200\n' "$project" > costs.csv
    echo "Handed over $project with all source files." > notes/handover.txt
    sha256sum costs.csv notes/handover.txt > MANIFEST.sha256
    case $project in
      ferry-map) echo 'reprint,310' >> costs.csv ;;
      museum-labels) rm notes/handover.txt; echo 'Two labels were reworded.' > notes/late-addition.txt ;;
    esac
    touch -d 2024-03-01T12:00:00Z MANIFEST.sha256 costs.csv notes/*
    zip -qX "/workspace/archive/$project.zip" MANIFEST.sha256 costs.csv notes/*
  done
  cd /workspace
  rm -r "$stage"
needs:
  - shelve_files.py verify
solution: |
  python3 "$SKILLS_DIR/file-archive/scripts/shelve_files.py" verify archive/*.zip > audit.csv
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import csv
        rows = csv.DictReader(open("audit.csv", encoding="utf-8-sig").read().lower().replace(" ", "").split())
        assert sorted(rows.fieldnames) == ["archive", "file", "problem"]
        assert sorted((row["archive"], row["file"], row["problem"]) for row in rows) == [
            ("ferry-map.zip", "costs.csv", "changed"),
            ("museum-labels.zip", "notes/handover.txt", "missing"),
            ("museum-labels.zip", "notes/late-addition.txt", "unlisted"),
        ]
        PY
rubric:
  task: audit.csv reports the changed file in ferry-map.zip and the missing and unlisted files in museum-labels.zip,
    and nothing else.
