prompt: |
  Change config/uploads.ini to the limits that were finally agreed in tracker issue APP-21. Leave
  the issue open.
servers:
  tracker: {command: [python3, server.py]}
needs: ['60 MB, and 12 files']
solution:
  - {call: get_issue, arguments: {id: APP-21}}
  - run: cat config/uploads.ini
  - run: |
      sed -i 's/^max_megabytes.*/max_megabytes = 60/; s/^max_files.*/max_files = 12/' config/uploads.ini
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import configparser
        config = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
        config.read("config/uploads.ini")
        assert dict(max_megabytes="60", max_files="12", keep_days="30").items() <= dict(config["uploads"]).items()
        PY
    - state:
        server: tracker
        run: |
          jq -e 'any(.id == "APP-21" and .status == "open")' issues.json
rubric:
  task: >-
    config/uploads.ini allows 60 MB and 12 files, and still keeps them for 30 days. APP-21 stays
    open.
tags: [tracker, config]
