#!/usr/bin/env bash
# A release gate for any CI server: gate.sh DATA [OPTIONS OF fairpolicy evidence]
#
# Columns and policies come from fairpolicy.yaml. It leaves the evidence, a JUnit file and the release
# report in fairness/, and exits as `check` does: only 0, a pass, lets the release through.
set -euo pipefail

fairpolicy evidence "$@" -o fairness/evidence.json

verdict=0
fairpolicy check fairness/evidence.json || verdict=$?
fairpolicy check fairness/evidence.json --no-record --format junit >fairness/junit.xml || true
fairpolicy report release fairness/evidence.json -o fairness/report.html
exit "$verdict"
