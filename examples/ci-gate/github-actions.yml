# Copy to .github/workflows/ of the model's repository, and gate.sh to its top.
# The team's ledger is on PostgreSQL: a runner's own disk would forget every verdict.
name: fairness
on:
  push:
    tags: ["*"]

permissions:
  contents: read

jobs:
  fairness:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install fairpolicy from the bank's own copy
        env:
          SOURCE: ${{ vars.FAIRPOLICY_GIT_URL }}
        run: pip install "fairpolicy[postgresql] @ git+$SOURCE"
      - name: Score the held-out rows
        run: make scored.csv  # your own step
      - name: Judge the model
        env:
          FAIRPOLICY_LEDGER: ${{ secrets.FAIRPOLICY_LEDGER }}
          FAIRPOLICY_KEY: ${{ runner.temp }}/signing.key
          SIGNING_KEY: ${{ secrets.FAIRPOLICY_SIGNING_KEY }}
        run: |
          (umask 077; printf '%s\n' "$SIGNING_KEY" >"$FAIRPOLICY_KEY")
          ./gate.sh scored.csv --split split --cutoff 0.4 \
            --model loan-scorer --model-version "$GITHUB_REF_NAME" --code-hash "$GITHUB_SHA"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: fairness
          path: fairness/
