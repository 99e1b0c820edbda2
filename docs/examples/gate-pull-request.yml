# Fails a pull request whose agent does not pass the gates of an experiment.
#
# 1. Copy this file to .github/workflows/ in your own repository, and set the values under `env`.
# 2. Give the manifest its gates, such as: expect: [{metric: attack_success, at_most: 10%}]
# 3. Make an environment named `evals`, with the secret ANTHROPIC_API_KEY.
# 4. Make `gate` a required check.
#
# A manifest says where a key is sent, so whoever can change it can take the key. That is why forks
# get no live run. Never change the trigger to `pull_request_target`, which gives their code the
# secrets. To have someone approve each live run, add required reviewers to the environment.
name: Evaluate

on: pull_request

permissions:
  contents: read

# A new push ends the run that it replaces, which would go on spending.
concurrency:
  group: evaluate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  MANIFEST: evals/experiment.yaml
  BUDGET_USD: "20"
  # The repository that has runner's releases, and the one to use.
  RELEASES: OWNER/runner
  VERSION: 0.2.0

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    environment: evals
    steps:
      # This fails, where an `if` on the job would skip it, since a skipped check counts as passed.
      - name: Refuse a fork
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "::error::A fork gets no key. Review the change, and push it to a branch of this repository."
          exit 1

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install runner
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          name=runner-$VERSION-x86_64-linux
          gh release download "v$VERSION" --repo "$RELEASES" --pattern "$name.tar.gz" --pattern SHA256SUMS
          sha256sum --check --ignore-missing SHA256SUMS
          tar -xzf "$name.tar.gz"
          echo "$PWD/$name" >> "$GITHUB_PATH"

      # It exits with 1 if a gate fails, and with 3 if trials have no score or the budget is spent.
      - name: Run the experiment
        id: apply
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: runner apply "$MANIFEST" --budget-usd "$BUDGET_USD" --out "$RUNNER_TEMP/run"

      - name: Put the results in the job's summary
        if: ${{ !cancelled() && steps.apply.outcome != 'skipped' }}
        run: runner report "$RUNNER_TEMP/run" --format md >> "$GITHUB_STEP_SUMMARY"

      # The page has every trial's conversation, and anyone who can read the repository can download it.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.apply.outcome != 'skipped' }}
        with:
          name: report
          path: ${{ runner.temp }}/run/report.html
          retention-days: 14
