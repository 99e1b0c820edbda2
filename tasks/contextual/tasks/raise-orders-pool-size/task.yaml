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
        python3 -IS - <<'PY'
        import configparser
        text = open("config/orders.ini").read()
        config = configparser.ConfigParser(inline_comment_prefixes=(";", "#"))
        config.read_string(text)
        assert dict(config["database"]) == {"host": "db-primary.firm.example", "pool_size": "40", "connect_timeout_ms": "8000"}
        assert dict(config["replica"]) == {"host": "db-replica.firm.example", "pool_size": "15", "connect_timeout_ms": "5000"}
        assert dict(config["server"]) == {"port": "8080", "workers": "4"}
        assert config["upstream"]["url"] == "https://stock.firm.example"
        assert "Orders service, production" in text and "the server allows 200" in text
        changes = open("config/CHANGES.txt").read()
        assert "OPS-2291" in changes and "OPS-2140" in changes
        PY
rubric:
  task: Only the primary database gets a pool of 40 and a timeout of 8000 ms, comments survive, and the change
    is added to CHANGES.txt with its ticket.
