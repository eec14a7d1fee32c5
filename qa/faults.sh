#!/usr/bin/env bash
# Inject every fault at every step. qa/test.sh runs a sample of them.
set -euo pipefail
CUDNN_TESTS_ALL_FAULTS=1 exec "$(dirname "$0")/test.sh" tests/cli/test_faults.py "$@"
