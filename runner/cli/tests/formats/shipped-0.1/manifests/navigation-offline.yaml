# How good is the search by itself? No model is called: the first five files for each task's query are its answer.
# The first run installs the repositories, which needs the engine and the package registries.
version: 1
name: navigation-offline
suite:
  format: navigation
  path: ../tasks/navigation/tasks.jsonl
  repos:
    celery: {image: ../tasks/navigation/repos, path: /repos/celery}
    eslint: {image: ../tasks/navigation/repos, path: /repos/eslint}
    gin: {image: ../tasks/navigation/repos, path: /repos/gin}
    go-git: {image: ../tasks/navigation/repos, path: /repos/go-git}
    jsoup: {image: ../tasks/navigation/repos, path: /repos/jsoup}
    jupyterlab-git: {image: ../tasks/navigation/repos, path: /repos/jupyterlab-git}
    pythonnet: {image: ../tasks/navigation/repos, path: /repos/pythonnet}
    scrapy: {image: ../tasks/navigation/repos, path: /repos/scrapy}
    tokenizers: {image: ../tasks/navigation/repos, path: /repos/tokenizers}

agents:
  - {agent: search}

conditions:
  - {name: guardian, tools: [guardian_search, guardian_orient]}
  # Your own tool, measured in the same way:
  # - {name: mine, search: {command: [python3, search.py], files: ../my-tool}}
