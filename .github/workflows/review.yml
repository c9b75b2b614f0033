name: Review

on:
  pull_request:
  # What a pull request caches serves that pull request alone, so main fills the caches for all.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

jobs:
  metrics:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Keep the downloaded data between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/crashsev
          key: data-${{ hashFiles('src/crashsev/schema/builtin/*.yaml', 'params.yaml') }}
          restore-keys: data-
      - run: make setup && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      - run: dvc repro --force
      - name: Compare with the base branch
        if: ${{ github.event_name == 'pull_request' }}
        run: |
          # The checkout merges the branch into the base's tip, which the event's base.sha may lag.
          BASE=$(git rev-parse 'HEAD^1')
          python .ci/stale_studies.py > stale.md
          # So that the verdict allows for this branch's own seed noise.
          dvc repro studies/dvc.yaml:seed_margins
          crashsev compare "$BASE" --fail-if-worse ksi_auc > review.md || failed=1
          cat stale.md >> review.md
          { echo "## Every metric that moved"; dvc metrics diff "$BASE" --md --precision 4; } >> review.md
          exit "${failed:-0}"
      - name: Add the review to the run's summary
        if: ${{ !cancelled() && hashFiles('review.md') != '' }}
        run: cat review.md >> "$GITHUB_STEP_SUMMARY"
      - name: Post the review
        # The token cannot comment if the branch is in another repository. A comment holds 65,536
        # characters.
        if: ${{ !cancelled() && hashFiles('review.md') != '' && github.event.pull_request.head.repo.full_name == github.repository }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: head -c 65000 review.md | gh pr comment "$NUMBER" --body-file -
