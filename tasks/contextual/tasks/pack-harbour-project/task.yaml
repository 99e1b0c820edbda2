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
        python3 -IS - <<'PY'
        import hashlib, os, re, zipfile
        bundle = zipfile.ZipFile("archive/harbour-kiosk.zip")
        packed = {os.path.normpath(name): bundle.read(name) for name in bundle.namelist() if not name.endswith("/")}
        listed = re.findall(r"(?m)^(\w{64}) [ *](?:\./)?(.*?)\r?$", packed.pop("MANIFEST.sha256").decode())
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in packed.items()}
        assert {name: digest.lower() for digest, name in listed} == sums
        assert {name: digest[:8] for name, digest in sums.items()} == {
            "README.txt": "71495f55", "costs.csv": "396d1828", "drawings/front.svg": "197f0817",
            "notes/tmp-power-supply.txt": "2999f28c",
        }
        assert all(open(f"share/projects/harbour-kiosk/{name}", "rb").read() == data for name, data in packed.items())
        PY
rubric:
  task: The zip holds the four real project files and a correct checksum manifest at its top, without the
    clutter. The project's files stay where they were.
