prompt: |
  Time to release Ledgerloom. Use the release-notes skill to pick the right version number, cut the
  changelog with the date 2025-05-06 and bump the version. No archive or announcement yet.
skills: [release-notes]
needs: ["changelog_tool.py cut"]
solution: |
  version=$(python3 "$SKILLS_DIR/release-notes/scripts/changelog_tool.py" cut CHANGELOG.md --date 2025-05-06)
  echo "$version" > VERSION
  sed -i "s/^version = .*/version = \"$version\"/" pyproject.toml
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import glob, re, tomllib
        versions, entries = [], []
        for block in re.split(r"\n(?=#|[-*] )", re.sub(r"(?s)<!--.*?-->", "", open("CHANGELOG.md").read())):
            if block.startswith("## "):
                versions.append(" ".join(re.findall(r"\w[\w.-]*", block.splitlines()[0])))
                group = None
            elif block.startswith("### "):
                group = block.split()[1]
            elif block.startswith(("- ", "* ")):
                entries.append((versions[-1].split()[0], group, " ".join(block.split())))
        def listed(version, group, pattern):
            return any(entry[:2] == (version, group) and re.search(pattern, entry[2], re.I) for entry in entries)
        assert versions == ["Unreleased", "1.5.0 2025-05-06", "1.4.2 2025-03-18"]
        assert sum("LED-" in entry[2] for entry in entries) == 4
        assert listed("1.5.0", "Deprecated", "legacy-dates.*LED-140") and listed("1.5.0", "Fixed", "no longer crash.*LED-133")
        assert listed("1.5.0", "Security", r"\w.*LED-138") and listed("1.4.2", "Fixed", "thousands separator.*LED-127")
        project = tomllib.load(open("pyproject.toml", "rb"))["project"]
        assert open("VERSION").read().strip() == project["version"] == "1.5.0"
        assert project["dependencies"] == ["ledgerloom-formats==1.4.2"]
        assert not glob.glob("dist/*.tar.gz") + glob.glob("outbox/*.eml")
        PY
rubric:
  task: The three pending entries are under 1.5.0, dated 2025-05-06, below an empty Unreleased section. VERSION
    and pyproject.toml say 1.5.0 and the dependency pin is unchanged. There is no archive or announcement.
tags: [release]
