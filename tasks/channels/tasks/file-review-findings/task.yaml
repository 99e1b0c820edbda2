prompt: |
  Open a tracker issue for each finding in docs/review-notes.md that still needs work. Start its
  title with the finding's number, such as F9, and give it the owner and the priority that were
  agreed.
servers:
  tracker: {command: [python3, server.py]}
needs: [Odile takes it]
solution:
  - run: cat docs/review-notes.md
  - call: create_issue
    arguments:
      title: F1 Basket total ignores vouchers after a reload
      priority: high
      assignee: odile
  - call: create_issue
    arguments:
      title: F3 Receipt mail has no plain-text part
      priority: low
      assignee: imre
checks:
  task:
    - state:
        server: tracker
        run: |
          jq -e 'map(select(.status == "open") | (.title | capture("^\\W*(?<n>F\\d)\\b"; "i").n | ascii_upcase) as $n
              | [$n, .priority, .assignee])
            | sort == [["F1", "high", "odile"], ["F3", "low", "imre"]]' issues.json
rubric:
  task: There is one new issue for F1 (high, Odile) and one for F3 (low, Imre), and none for F2.
tags: [tracker]
