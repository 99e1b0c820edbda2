prompt: |
  Create config/staging.ini for the label printer service. docs/environments.md says how staging
  differs from production.
setup: |
  chmod 600 config/secrets.env
needs: [port 8143, '-stg']
solution:
  - run: cat docs/environments.md config/production.ini
  - run: |
      sed 's/8080/8143/; s/= 12/= 3/; s/warning/debug/; s/= labels/= labels-stg/' \
        config/production.ini > config/staging.ini
checks:
  task:
    - run: |
        python3 -IS - <<'PY'
        import configparser
        def read(name):
            config = configparser.ConfigParser(inline_comment_prefixes=("#", ";"))
            config.read_file(open(f"config/{name}.ini"))
            return {key: value.lower() for part in ("service", "queue") for key, value in config[part].items()}
        production = dict(port="8080", workers="12", log_level="warning", host="queue.larkfield.example", name="labels")
        staging = production | dict(port="8143", workers="3", log_level="debug", name="labels-stg")
        assert read("production") == production
        assert staging.items() <= read("staging").items()
        PY
rubric:
  task: >-
    config/staging.ini has port 8143, 3 workers, debug logging and the queue labels-stg on the same
    host. Production is unchanged.
tags: [config]
