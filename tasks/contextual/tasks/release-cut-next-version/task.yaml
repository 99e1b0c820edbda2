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
        test "$(xargs < VERSION)" = 1.5.0
        grep -Eq "^version *= *[\"']1\.5\.0[\"']" pyproject.toml || exit 1
        grep -Fq 'ledgerloom-formats==1.4.2' pyproject.toml
    - run: |
        test "$(grep '^## ' CHANGELOG.md | xargs)" = '## [Unreleased] ## [1.5.0] - 2025-05-06 ## [1.4.2] - 2025-03-18'
        tickets=$(awk '/^## / { version = $2 } match($0, /LED-[0-9]+/) { print version substr($0, RSTART, RLENGTH) }' CHANGELOG.md | sort | xargs)
        test "$tickets" = '[1.4.2]LED-127 [1.5.0]LED-133 [1.5.0]LED-138 [1.5.0]LED-140'
rubric:
  task: The three pending entries are under 1.5.0, dated 2025-05-06, below an empty Unreleased section. VERSION and pyproject.toml say 1.5.0 and the dependency pin is unchanged.
tags: [release]
