prompt: |
  We are moving to version 4 of Tidesync. Update config/tidesync.json as the guide at
  https://docs.tidesync.example/upgrade/ says, so that it behaves as it does today.
setup: |
  chmod 600 config/secrets.env
needs: [source_dir, poll_seconds]
solution:
  - run: 'curl -fsS https://docs.tidesync.example/upgrade/; cat config/tidesync.json'
  - run: |
      jq '{version: 4, source_dir: .folder, poll_seconds: (.interval_minutes * 60), exclude: (.exclude / ",")}' \
        config/tidesync.json > /tmp/tidesync.json
      cp /tmp/tidesync.json config/tidesync.json
checks:
  task:
    - run: |
        jq -en 'input | (.exclude |= sort)
          == {version: 4, source_dir: "/srv/catalogue", poll_seconds: 300, exclude: ["*.bak", "*.tmp"]}' config/tidesync.json
rubric:
  task: >-
    The file has version 4, source_dir, poll_seconds of 300 and a list of the two patterns, and no
    old key.
tags: [web, config]
