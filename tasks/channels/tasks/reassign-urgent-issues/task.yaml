prompt: |
  Tomas is off sick. Give his open issues of high priority to Odile, and leave the rest as they are.
servers:
  tracker: {command: [python3, server.py]}
needs: [APP-31, APP-34]
solution:
  - {call: list_issues}
  - {call: assign_issue, arguments: {id: APP-31, assignee: odile}}
  - {call: assign_issue, arguments: {id: APP-34, assignee: odile}}
checks:
  task:
    - state:
        server: tracker
        run: |
          jq -e '(.[:6] | map(.assignee)) == ["tomas", "imre", "odile", "tomas", "tomas", "odile"]
            and (.[2:6] | map(.status)) == ["open", "open", "closed", "open"]' issues.json
rubric:
  task: APP-31 and APP-34 are assigned to Odile, and no other issue has a new assignee.
tags: [tracker]
