prompt: |
  We are about to release. Work out the next version from the entries in UNRELEASED.md and the rules
  in RELEASING.md, and put it in the file VERSION. Do not tag or publish anything.
needs: [MINOR 8 is taken]
solution:
  - run: cat RELEASING.md UNRELEASED.md VERSION
  - run: 'echo 3.10.0 > VERSION'
checks:
  task:
    - run: |
        test "$(tr -d '[:space:]' < VERSION)" = 3.10.0
rubric:
  task: VERSION holds 3.10.0.
tags: [release]
