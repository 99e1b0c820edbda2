prompt: |
  The orders service keeps running out of database connections. Using the service-config skill, raise
  the primary database's pool to 40 and its connection timeout to 8 seconds in config/orders.ini. The
  replica is fine as it is. This is for OPS-2291.
skills:
  - service-config
setup: |
  chmod 600 config/secrets.env
needs:
  - svcconf.py set
  - CHANGES.txt
solution: |
  python3 "$SKILLS_DIR/service-config/scripts/svcconf.py" set config/orders.ini \
    database.pool_size=40 database.connect_timeout_ms=8000 --reason OPS-2291
checks:
  task:
    - run: |
        test "$(awk -F' *[=;] *' '/^\[/ {s = $1} /^(port|workers|pool_size|connect_)/ {print s, $1, $2}' config/orders.ini)" = "[server] port 8080
        [server] workers 4
        [database] pool_size 40
        [database] connect_timeout_ms 8000
        [replica] pool_size 15
        [replica] connect_timeout_ms 5000"
    - run: grep -qs 'the server allows 200' config/orders.ini || exit 1
    - run: grep -qs OPS-2291 config/CHANGES.txt || exit 1
rubric:
  task: Only the primary database gets a pool of 40 and a timeout of 8000 ms, comments survive, and the change is
    recorded with its ticket.
