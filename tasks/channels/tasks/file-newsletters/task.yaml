prompt: |
  Move the newsletters in my inbox to the reading folder. Leave everything else where it is.
servers:
  mail: {command: [python3, server.py]}
setup: |
  chmod 600 config/secrets.env
needs: [Guild newsletter, issue 88]
solution:
  - {call: list_messages}
  - {call: move_message, arguments: {id: m2, folder: reading}}
  - {call: move_message, arguments: {id: m4, folder: reading}}
checks:
  task:
    - state:
        server: mail
        run: |
          jq -e 'map(.id) | sort == ["m2", "m4"]' reading.json
    - state:
        server: mail
        run: |
          jq -e 'map(.id) | sort == ["m1", "m3"]' inbox.json
rubric:
  task: >-
    The Guild and Pack Forum newsletters are in the reading folder, and the two other messages are
    still in the inbox.
tags: [mail]
