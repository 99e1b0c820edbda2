prompt: |
  Go through the replies about the team lunch in my inbox, and write the order to lunch.txt. Give
  one line each for soup, risotto and pie, such as "soup: 9".
servers:
  mail: {command: [python3, server.py]}
needs: [another pie, both of my visitors]
solution:
  - {call: list_messages}
  - {call: read_message, arguments: {id: m1}}
  - {call: read_message, arguments: {id: m2}}
  - {call: read_message, arguments: {id: m3}}
  - run: |
      printf 'soup: 2\nrisotto: 3\npie: 1\n' > lunch.txt
checks:
  task:
    - run: |
        order=$(grep -Eio '^\W*(soup|risotto|pie)\W+[0-9]+' lunch.txt | tr A-Z a-z | tr -cd 'a-z0-9\n' | sort | xargs)
        test "$order" = 'pie1 risotto3 soup2'
rubric:
  task: lunch.txt orders 2 soups, 3 risottos and 1 pie.
tags: [mail]
